/* Refusing an output that would destroy what the command reads, or belie its own name. */
#include "common/command.h"
#include "formats/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Finds the folder of a file that need not exist, and returns its name there. */
static const char *locate(cli_run *run, const char *path, struct stat *folder)
{
    char *resolved = cli_need(run, PATH_MAX, 1);
    if (realpath(path, resolved))
        path = resolved;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *start = cli_copy(run, path, (size_t)(name - path));
    return stat(slash ? start : ".", folder) ? NULL : name;
}

bool cli_is_same_place(cli_run *run, const char *path, const char *other)
{
    struct stat folder, other_folder;
    const char *name = locate(run, path, &folder), *other_name = locate(run, other, &other_folder);
    return name && other_name && !strcmp(name, other_name) &&
           folder.st_dev == other_folder.st_dev && folder.st_ino == other_folder.st_ino;
}

void cli_spare_input(cli_run *run, const char *path)
{
    struct stat input, output;
    if (run->plot.path && cli_is_same_place(run, run->plot.path, path))
        cli_wrong_usage(run, "--plot %s would replace a file that this command reads; name another",
                        run->plot.path);
    if (run->output_path && !stat(run->output_path, &output) && S_ISREG(output.st_mode) &&
        !(strcmp(path, "-") ? stat(path, &input) : fstat(0, &input)) &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        cli_wrong_usage(run, "-o %s would replace a file that this command reads; name another",
                        run->output_path);
}

/* Whether the result is a newer version of the first argument. */
static bool renews_model(const cli_command *command)
{
    return (!strcmp(command->name, "fit") || !strcmp(command->name, "update")) &&
           strncmp(command->arguments, "DATA", 4) != 0;
}

void cli_check_output_path(cli_run *run)
{
    static const char *const foreign[] = {".xlsx", ".xls", ".ods", ".parquet", ".feather",
                                          ".npz",  ".h5",  ".zip", ".bz2",     ".xz"};
    for (size_t i = 0; run->output_path && i < LT_COUNT(foreign); i++) {
        if (lt_has_extension(run->output_path, foreign[i]))
            cli_wrong_usage(run,
                            "latens does not write %s files; a table may be .csv, .tsv, .npy "
                            "or .json",
                            foreign[i]);
    }
    for (size_t i = renews_model(run->command); i < run->arguments.count; i++)
        cli_spare_input(run, run->arguments.items[i]);
}
