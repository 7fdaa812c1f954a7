// GCC's jobs: a job is a folder of preprocessed C files. cc1 compiles one file in a process, so
// each gets a child. usage: gcc JOB...

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <glob.h>
#include <sys/wait.h>
#include <unistd.h>

int cc1_main(int argc, char **argv);

static bool compile(const char *path)
{
    if (fork() == 0) {
        std::vector<const char *> words = {
            "cc1", "-fpreprocessed", "-quiet", "-w", "-O2", path, "-o", "-", nullptr};
        std::exit(cc1_main(static_cast<int>(words.size()) - 1, const_cast<char **>(words.data())));
    }
    int status = 1;
    wait(&status);
    return status == 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        glob_t files;
        if (glob((std::string(argv[i]) + "/*.i").c_str(), 0, nullptr, &files)) {
            std::fprintf(stderr, "no such job: %s\n", argv[i]);
            return 1;
        }
        for (size_t k = 0; k < files.gl_pathc; k++)
            if (!compile(files.gl_pathv[k]))
                return 1;
        globfree(&files);
    }
}
