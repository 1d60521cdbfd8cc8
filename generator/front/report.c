#include "front/report.h"

#include "front/caps.h"

bool report_error(Report *report, Position at, const char *pattern, ...) {
    if (report->stopped) return false;
    if (report->errors++ == MAX_ERRORS) {
        diag_note(report->diag, NOWHERE, "stopping after %d errors", MAX_ERRORS);
        report->stopped = true;
        return false;
    }
    Text message = {.arena = report->arena};
    va_list values;
    va_start(values, pattern);
    text_addv(&message, pattern, values);
    va_end(values);
    diag_error(report->diag, at, "%s", text_string(&message));
    return false;
}

bool report_limit(Report *report, Position at, const char *what, int limit) {
    report_error(report, at, "%s; the limit is %d", what, limit);
    report->stopped = true;
    return false;
}

void report_warning(Report *report, Position at, const char *message) {
    if (!report->stopped && report->warnings++ < MAX_ERRORS)
        diag_warning(report->diag, at, "%s", message);
}

void report_note(Report *report, Position at, const char *message) {
    if (!report->stopped) diag_note(report->diag, at, "%s", message);
}
