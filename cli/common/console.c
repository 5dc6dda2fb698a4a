#include "common/console.h"

#include "tables/output.h"

#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double quiet_seconds = 0.5, redraw_seconds = 0.1;

static atomic_int stop_signal;
static atomic_uint seconds_to_stop = 1;
static char temporary[PATH_MAX];
static double next_drawing = INFINITY;
static bool progress_shown;

void cli_clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

/* The line must not wrap, or it could not be overwritten. */
static void draw_progress(const latens_progress *progress)
{
    struct winsize window = {0};
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) || !window.ws_col ? 80 : window.ws_col;
    fprintf(stderr, "\r%.*s\033[K", width - 1, progress->text);
    progress_shown = true;
    next_drawing = progress->seconds + redraw_seconds;
}

/* Messages quote users' text, whose control characters a terminal would obey. */
static void print_line(const char *prefix, const char *text)
{
    cli_clear_progress();
    fputs(prefix, stderr);
    const char *start = text;
    while (*text) {
        size_t plain = 0;
        for (unsigned char c; (c = (unsigned char)text[plain]) >= ' ' || c == '\n' || c == '\t';)
            plain++;
        fwrite(text, 1, plain, stderr);
        text += plain;
        if (*text)
            fprintf(stderr, "\\x%02x", *text++);
    }
    if (text == start || text[-1] != '\n')
        fputc('\n', stderr);
}

LT_PRINTF(2, 0) static void print_formatted(const char *prefix, const char *format, va_list values)
{
    char *text = NULL;
    bool made = vasprintf(&text, format, values) >= 0;
    print_line(prefix, made ? text : "out of memory");
    if (made)
        free(text);
}

void cli_report(const char *message)
{
    print_line("latens: ", message);
}

void cli_note(const cli_run *run, const char *format, ...)
{
    if (run->quiet)
        return;
    va_list values;
    va_start(values, format);
    print_formatted("", format, values);
    va_end(values);
}

void cli_wrong_usage(cli_run *run, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_formatted("latens: ", format, values);
    va_end(values);
    fprintf(stderr, "See `latens%s%s%s%s --help`.\n", run->family ? " " : "",
            run->family ? run->family->name : "", run->command ? " " : "",
            run->command ? run->command->name : "");
    exit(cli_output_close(run, LATENS_INPUT, NULL) ? 2 : 1);
}

bool cli_interrupted(void)
{
    return stop_signal != 0;
}

void cli_set_temporary(const char *path)
{
    snprintf(temporary, sizeof temporary, "%s", path);
}

static void die_by(int number)
{
    if (temporary[0])
        unlink(temporary);
    signal(number, SIG_DFL);
    raise(number);
}

void cli_end_if_interrupted(void)
{
    if (stop_signal)
        die_by(stop_signal);
}

static void on_alarm(int number)
{
    die_by(stop_signal ? stop_signal : number);
}

static void on_stop(int number)
{
    if (!atomic_exchange(&stop_signal, number))
        alarm(seconds_to_stop);
}

void cli_allow_time_to_save(void)
{
    seconds_to_stop = 120;
}

static bool poll_library(void *run, const latens_progress *progress)
{
    if (progress->seconds >= next_drawing && !((const cli_run *)run)->quiet)
        draw_progress(progress);
    return !stop_signal;
}

void cli_watch(cli_run *run)
{
    /* Without SA_RESTART, so that a read which waits on a pipe gives up. */
    const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < LT_COUNT(stops); i++) {
        struct sigaction inherited;
        if (!sigaction(stops[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
            sigaction(stops[i], &(struct sigaction){.sa_handler = on_stop}, NULL);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    signal(SIGXFSZ, SIG_IGN);
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")))
        next_drawing = quiet_seconds;
    latens_set_monitor((latens_monitor){.poll = poll_library, .user = run});
}
