/* usage: two_loads LIBRARY. Maps the library twice, and runs the machine in both copies. */
#include <dlfcn.h>

int main(int count, char **arguments)
{
    for (int copy = 0; copy < 2 && count > 1; copy++) {
        void *library = dlmopen(LM_ID_NEWLM, arguments[1], RTLD_NOW);
        unsigned (*run_machine)(unsigned) = dlsym(library, "run_machine");
        run_machine(70);
    }
    return 0;
}
