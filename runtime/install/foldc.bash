# Bash completion for foldc. Options come from the command's own --help, so they stay in step.
_foldc() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local commands="plan run check bench tune devices cache" command=() choices=
    if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then
        command=("${COMP_WORDS[1]}")
    fi
    case $previous in
    --target) choices="c cuda hip" ;;
    --device) choices="cpu cuda hip ref sim" ;;
    --arch) choices=$("$1" --arch '?' 2>&1 | sed -n 's/, and any other.*//; s/.*there are//p' | tr -d ,) ;;
    -S) choices="tier= tile_width= block_size= simd_width= splits= block_warps= block_tile=
                 warp_tile= thread_tile= fused_steps=" ;;
    -o | -I | -MF | -MT | --header | =) return ;; # any file
    *)
        if [[ $word == -* ]]; then
            choices=$("$1" "${command[@]}" --help | grep -oE '(^|[ ,])--?[A-Za-z]+' | tr -d ,)
        elif ((COMP_CWORD == 1)); then
            choices=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$word" | sort -u
        [[ $previous == -* && $choices && $word != -* ]] ||
            compgen -o plusdirs -f -X '!*.fold' -- "$word"
    )
    if [[ $previous == -S ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o filenames -o default -F _foldc foldc
