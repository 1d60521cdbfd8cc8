// The template engine. A file of templates/ is a list of sections:
//
//   @@ NAME [if FLAG !FLAG ...]   starts a section; the first of a name whose flags hold is used
//   @if FLAG !FLAG ..., @elif FLAG !FLAG ..., @else, @end
//   @each LIST, @end              once per item, whose holes hide those outside
//   @use NAME                     another section, indented as this line is
//   @# ...                        a comment that is not emitted
//   ${hole}                       its text; later lines are indented as the first is, and a line
//                                 that holds only an empty hole is dropped
//   ${@request}                   the name of a helper function, which is then emitted too
//
// A flag holds if its hole is not empty. A hole that is not set stands for the section of its name.
// A flag, list or hole that is unknown is a bug, and aborts.
//
// A section is whole statements or one expression, and closes each brace that it opens.
#ifndef FOLDC_EMIT_PRINT_TEMPLATE_H
#define FOLDC_EMIT_PRINT_TEMPLATE_H

#include "util/text.h"

#include <stdint.h>

typedef struct Holes Holes;
typedef const char *Requester(void *context, const char *request);

// What is not set here is looked up in `outer`, which may be null.
Holes *holes_new(Arena *arena, const Holes *outer);
void holes_set(Holes *holes, const char *name, const char *text);
void holes_setf(Holes *holes, const char *name, const char *pattern, ...) PRINTF_LIKE(3);
void holes_number(Holes *holes, const char *name, int64_t number);
void holes_flag(Holes *holes, const char *name, bool holds);
// Says that these flags and lists, separated by spaces, are empty wherever they are not set.
void holes_declare(Holes *holes, const char *names);
// Sets a flag for each of these macros: whether the code uses it.
void holes_macros(Holes *holes, const char *code, const char *names);
// Adds an item to a list, which as a flag then holds.
Holes *holes_item(Holes *holes, const char *list);
// Null if it is not set.
const char *holes_get(const Holes *holes, const char *name);
// Says who answers ${@request}.
void holes_on_request(Holes *holes, Requester *requester, void *context);

// `files` are paths under templates/, separated by spaces and searched in order.
const char *template_render(const char *files, const char *section, const Holes *holes);
bool template_has(const char *files, const char *section, const Holes *holes);
// A whole file, as it stands.
const char *template_file(const char *path);

#endif
