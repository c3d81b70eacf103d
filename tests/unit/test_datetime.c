#include "support/unit.h"

#include "base/bytes.h"
#include "base/datetime.h"

#define DAY 1709596800000 /* 2024-03-05 */
#define AT(hour, minute, second) (DAY + (((hour)*60 + (minute)) * 60 + (second)) * 1000)

static void spellings_without_doubt_are_read(void **state)
{
    static const struct {
        const char *text, *format;
        int64_t expected;
    } cases[] = {
        {"2024-03-05", NULL, DAY},
        {"2024-03-05T08:15:30Z", NULL, AT(8, 15, 30)},
        {"2024-03-05 08:15:30.123456789", NULL, AT(8, 15, 30) + 123},
        {"2024-03-05T08:15:30,5-05:30", NULL, AT(13, 45, 30) + 500},
        {"2024-03-05T08:15:30+01:00[Europe/Rome]", NULL, AT(7, 15, 30)},
        {"2024-03-05 08:15:30 +0100 CET", NULL, AT(7, 15, 30)},
        {"20240305T081530Z", NULL, AT(8, 15, 30)},
        {"2024/3/5 8:15", NULL, AT(8, 15, 0)},
        {"2024-Mar-05", NULL, DAY},
        {"05/Mar/2024:08:15:30 -0700", NULL, AT(15, 15, 30)},
        {"05-MAR-2024", NULL, DAY},
        {"Tue, 5 Mar 2024 08:15:30 +0100 (CET)", NULL, AT(7, 15, 30)},
        {"Tue, 05 Mar 2024 08:15:30 GMT", NULL, AT(8, 15, 30)},
        {"5 Mar 2024 08:15 EST", NULL, AT(13, 15, 0)},
        {"5 Mar 2024 08:15 PDT", NULL, AT(15, 15, 0)},
        {"Tue Mar  5 08:15:30 2024", NULL, AT(8, 15, 30)},
        {"Tue Mar 05 08:15:30 +0000 2024", NULL, AT(8, 15, 30)},
        {"Tue Mar 05 2024 08:15:30 GMT+0100 (Central European Time)", NULL, AT(7, 15, 30)},
        {"March 5th, 2024 at 8:15 p.m.", NULL, AT(20, 15, 0)},
        {"Mar 5, 2024, 12:15:30\u202fAM", NULL, AT(0, 15, 30)},
        {"2024-03-05 12:15:30 PM", NULL, AT(12, 15, 30)},
        {"15.03.2024", NULL, AT(240, 0, 0)},
        {"3/15/2024 1:00 AM", NULL, AT(241, 0, 0)},
        {"05/03/24 08:15:30.25", "%d/%m/%y %T.%f", AT(8, 15, 30) + 250},
        {"2024-03-05 08:15:30.5 PM GMT+1", "%F %I:%M:%S.%f %p %Z", AT(19, 15, 30) + 500},
        {"2024-03-05 08:15 -0100", "%F %R %z", AT(9, 15, 0)},
    };

    (void)state;
    for (size_t c = 0; c < RM_COUNT(cases); c++) {
        int64_t time = 0;
        const char *fault = rm_parse_time(rm_text(cases[c].text),
                                          &(rm_time_style){.format = cases[c].format}, &time);
        if (fault || time != cases[c].expected)
            fail_msg("%s %s", cases[c].text, fault ? fault : rm_format_time(time).text);
    }
}

static void the_rest_are_refused_with_the_remedy(void **state)
{
    static const struct {
        const char *text, *format, *reason;
    } cases[] = {
        {"03/04/2024", NULL, "--time-format"},
        {"03.04.2024 10:00", NULL, "--time-format"},
        {"05-Mar-24", NULL, "%y"},
        {"24-03-15", NULL, "%y"},
        {"1709626530", NULL, "--time-unit"},
        {"2024-03-05 08:15:30 CST", NULL, "--time-zone"},
        {"2024-03-05 08:15 CET", "%F %R %Z", "--time-zone"},
        {"Mar 5 08:15:30", NULL, "not a time"},
        {"Mar 5", "%b %d", "year"},
        {"2024-03-05 13:15 PM", NULL, "not a time"},
        {"2024-03-05T08:15:30+01:00 PM", NULL, "--time-format"},
        {"March 2024", NULL, "not a time"},
        {"2023-02-29T00:00:00", NULL, "exists"},
        {"31/Apr/2024:00:00:00 +0000", NULL, "exists"},
        {"1969-12-31T23:59:59Z", NULL, "1970"},
    };

    (void)state;
    for (size_t c = 0; c < RM_COUNT(cases); c++) {
        int64_t time;
        const char *fault = rm_parse_time(rm_text(cases[c].text),
                                          &(rm_time_style){.format = cases[c].format}, &time);
        if (!fault || !strstr(fault, cases[c].reason))
            fail_msg("%s %s", cases[c].text, fault ? fault : "was accepted");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_without_doubt_are_read),
        cmocka_unit_test(the_rest_are_refused_with_the_remedy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
