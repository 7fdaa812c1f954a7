#include "tests/unit/stepper.h"

#include <Zydis/Zydis.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/unit/check.h"

struct known_instruction {
    uint64_t runtime_address;
    uint8_t length;
    bool is_branch, is_conditional;
};

static void wait_for_stop(struct stepper *stepper)
{
    int status = 0;
    assert_int_equal(waitpid(stepper->pid, &status, 0), stepper->pid);
    stepper->has_exited = !WIFSTOPPED(status);
    ptrace(PTRACE_GETREGS, stepper->pid, NULL, &stepper->registers);
}

void stepper_start(struct stepper *stepper, char *const *command)
{
    *stepper = (struct stepper){fork(), .instructions =
                                            TABLE_OF(struct known_instruction, runtime_address)};
    if (!stepper->pid) {
        if (!freopen("/dev/null", "w", stdout))
            _exit(127);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        _exit(127);
    }
    wait_for_stop(stepper);
    assert_false(stepper->has_exited);
    ptrace(PTRACE_SETOPTIONS, stepper->pid, NULL, PTRACE_O_EXITKILL);
}

void stepper_attach(struct stepper *stepper, pid_t pid)
{
    *stepper =
        (struct stepper){pid, .instructions = TABLE_OF(struct known_instruction, runtime_address)};
    assert_int_equal(ptrace(PTRACE_ATTACH, pid, NULL, NULL), 0);
    wait_for_stop(stepper);
}

void stepper_detach(struct stepper *stepper)
{
    assert_int_equal(ptrace(PTRACE_DETACH, stepper->pid, NULL, NULL), 0);
    table_free(&stepper->instructions);
}

static struct known_instruction instruction_at(struct stepper *stepper, uint64_t runtime_address)
{
    bool added = false;
    struct known_instruction *known =
        table_insert(&stepper->instructions, &runtime_address, &added);
    if (!added)
        return *known;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ssize_t size = process_vm_readv(stepper->pid, &(struct iovec){bytes, sizeof bytes}, 1,
                                    &(struct iovec){(void *)runtime_address, sizeof bytes}, 1, 0);
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(size > 0);
    assert_true(
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, (size_t)size, &in)));
    *known = (struct known_instruction){runtime_address, in.length, in.meta.branch_type,
                                        in.meta.category == ZYDIS_CATEGORY_COND_BR};
    return *known;
}

bool stepper_step(struct stepper *stepper)
{
    struct known_instruction in = instruction_at(stepper, stepper->registers.rip);
    ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, NULL);
    wait_for_stop(stepper);
    return in.is_branch &&
           !(in.is_conditional && stepper->registers.rip == in.runtime_address + in.length);
}

void stepper_skip(struct stepper *stepper, unsigned microseconds)
{
    /* A system call that was interrupted starts again from before the saved address. */
    do {
        ptrace(PTRACE_CONT, stepper->pid, NULL, NULL);
        usleep(microseconds);
        kill(stepper->pid, SIGSTOP);
        wait_for_stop(stepper);
    } while (!stepper->has_exited && (int64_t)stepper->registers.orig_rax >= 0);
}

void stepper_kill(struct stepper *stepper)
{
    if (stepper->pid && !stepper->has_exited) {
        kill(stepper->pid, SIGKILL);
        waitpid(stepper->pid, NULL, 0);
    }
    table_free(&stepper->instructions);
}
