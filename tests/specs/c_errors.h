// Part of c_errors.fold.
float f(float v) {
    return v;
}
