#include "commands.h"

#include "allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int command_main(int argc, const char **argv);

enum { MOST_WORDS = 64, RETURNED = 64 };

/* Spares the child a sanitizer's search for leaks, which is slow. */
static void exit_at_once(int code, void *unused __attribute__((unused)))
{
    _exit(code);
}

_Noreturn static void be_command(const char *line, size_t refused)
{
    static char text[1024], buffer[BUFSIZ];
    const char *words[MOST_WORDS] = {"latens"};
    int count = 1;
    snprintf(text, sizeof text, "%s", line);
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        words[count++] = word;
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    on_exit(exit_at_once, NULL);
    start_watching(refused);
    int code = command_main(count, words);
    stop_watching();
    fflush(stdout);
    _exit(RETURNED + code);
}

static size_t take(int descriptor, void *bytes, size_t room)
{
    ssize_t size = pread(descriptor, bytes, room, 0);
    close(descriptor);
    return size < 0 ? 0 : (size_t)size;
}

bool run_command_line(const char *line, size_t refused, trial *t)
{
    int output = memfd_create("output", 0), messages = memfd_create("messages", 0), ending;
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(output, STDOUT_FILENO);
        dup2(messages, STDERR_FILENO);
        be_command(line, refused);
    }
    waitpid(child, &ending, 0);
    int code = WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
    t->used = take(output, t->results, sizeof t->results);
    t->error.message[take(messages, t->error.message, sizeof t->error.message - 1)] = '\0';
    bool said = strstr(t->error.message, " memory") && !strstr(t->error.message, "Sanitizer");
    t->status = code == RETURNED               ? LATENS_OK
                : code % RETURNED == 1 && said ? LATENS_MEMORY
                                               : LATENS_INPUT;
    t->error.status = t->status;
    return code >= RETURNED;
}
