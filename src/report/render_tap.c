/* Renders each check as a TAP test point, and the document as comments. */
#include "report/render.h"

#include <stdlib.h>

/* Escapes "#", which would start a TAP directive, and the escape character. */
static void append_escaped_description(Text *text, const char *description)
{
    for (const char *c = description; *c != '\0'; c++)
        text_append(text, "%s%c", *c == '#' || *c == '\\' ? "\\" : "", *c);
}

static void append_test_point(Text *text, const Check *check, size_t number, bool fails_on_warning)
{
    const bool is_failure =
        check->status == CHECK_FAIL || (check->status == CHECK_WARN && fails_on_warning);

    text_append(text, "%sok %zu - %s", is_failure ? "not " : "", number,
                format_check_name(check).text);
    text_append(text, check->status == CHECK_SKIP   ? " # SKIP "
                      : check->status == CHECK_WARN ? ": warning, "
                                                    : ": ");
    append_escaped_description(text, check->detail.text);
    text_append(text, " [%s]\n", get_check_finding_name(check));
}

void render_tap(Text *text, const Document *doc, const Report *report, bool is_verbose)
{
    Text comments = {};

    text_append(text, "TAP version 13\n1..%zu\n", report->checks.count);
    for (size_t i = 0; i < report->checks.count; i++)
        append_test_point(text, &report->checks.items[i], i + 1, report->fails_on_warning);
    render_text(&comments, doc, (TextStyle){.is_verbose = is_verbose, .is_tap_comment = true});
    text_append_lines(text, "# ", comments.data);
    if (report->is_partial)
        text_append(text, "Bail out! Interrupted: these results are partial.\n");
    free(comments.data);
}
