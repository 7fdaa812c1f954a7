#include "collect/refusal.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "collect/events.h"

/* Its inode number is the same on every system. */
#define FIRST_USER_NAMESPACE 0xeffffffd

static bool has_capability(cap_value_t capability)
{
    cap_t own = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    cap_get_flag(own, capability, CAP_EFFECTIVE, &value);
    cap_free(own);
    return value == CAP_SET;
}

static struct error *lack_of(const char *capability)
{
    return error_cure(error_new("this process lacks %s", capability),
                      "Sampling needs root: run this with sudo. In a container, it needs "
                      "CAP_SYS_ADMIN and CAP_SYS_PTRACE.");
}

/* BPF says EPERM, and perf events say EACCES. */
static struct error *lack_of_privilege(int code)
{
    bool is_admin = has_capability(CAP_SYS_ADMIN);
    if (!is_admin && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return lack_of("CAP_SYS_ADMIN");
    struct stat users;
    if (!stat("/proc/self/ns/user", &users) && users.st_ino != FIRST_USER_NAMESPACE)
        return error_cure(error_new("capabilities do not count for that in a user namespace"),
                          "Run sprofd on the host, or in a container that has the host's users.");
    if (code == EACCES && !is_admin && kernel_number(KERNEL_SETTINGS "/perf_event_paranoid", 2) > 2)
        return lack_of("CAP_SYS_ADMIN, which this kernel.perf_event_paranoid demands");
    if (code == EACCES && !has_capability(CAP_SYS_PTRACE))
        return lack_of("CAP_SYS_PTRACE");
    return error_cure(error_new("a seccomp filter or a security module forbids it"),
                      "Allow bpf and perf_event_open in the container's seccomp profile, and in "
                      "its policy of SELinux or AppArmor.");
}

struct error *sampling_refusal(int code, const char *what)
{
    if (code != EPERM && code != EACCES)
        return error_system(code, "cannot %s", what);
    struct error *error = error_prefix(lack_of_privilege(code), "cannot %s", what);
    error->code = EPERM;
    return error;
}

struct error *old_kernel_refusal(void)
{
    struct utsname system = {0};
    uname(&system);
    return error_cure(error_new("Linux %s is too old", system.release),
                      "Sampling needs Linux 5.10 or later.");
}

struct error *hidden_symbols_refusal(void)
{
    struct error *error =
        kernel_number(KERNEL_SETTINGS "/kptr_restrict", 0) > 1
            ? error_cure(error_new("kernel.kptr_restrict is 2, which hides it even from root"),
                         "Set that to 1.")
        : has_capability(CAP_SYSLOG)
            ? error_cure(error_new("it has no table of symbols"), "Build it with CONFIG_KALLSYMS.")
            : error_cure(error_new("this process lacks CAP_SYSLOG"),
                         "Run this with sudo, or give its container that capability.");
    error->code = EPERM;
    return error_prefix(error, "cannot find the kernel's code");
}

struct error *check_kernel_sampling(void)
{
    /* The helper that they need last came with Linux 5.17. */
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) <= 0 ||
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_find_vma, NULL))
        return NULL;
    return error_cure(error_new("this kernel is too old to be sampled itself"),
                      "That needs Linux 5.17 or later.");
}

struct error *check_btf(void)
{
    if (!access(BTF_PATH, R_OK))
        return NULL;
    return error_cure(
        error_system(errno, "cannot read " BTF_PATH),
        "Mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF, as distributions' are.");
}

/* Before Linux 5.11, maps count as locked memory, and EPERM says that they do not fit. */
static bool lacks_locked_memory(void)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY &&
           libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) > 0;
}

/* The last line before the statistics. The caller frees it. */
static char *verifier_reason(const char *log)
{
    const char *end = strstr(log, "\nverification time");
    if (!end)
        return NULL;
    const char *start = end;
    while (start > log && start[-1] != '\n')
        start--;
    return string_format("%.*s", (int)(end - start), start);
}

struct error *load_refusal(int code, const char *log)
{
    if (code == EPERM && lacks_locked_memory())
        return error_cure(error_new("the BPF maps exceed the limit on locked memory"),
                          "Lift it with 'ulimit -l unlimited', or add CAP_SYS_RESOURCE.");
    if (code == EPERM)
        return sampling_refusal(code, "load the BPF programs");
    if (!libbpf_probe_bpf_map_type(BPF_MAP_TYPE_RINGBUF, NULL))
        return old_kernel_refusal();
    struct error *no_btf = check_btf();
    if (no_btf)
        return no_btf;
    auto_free char *reason = verifier_reason(log);
    /* Every kernel that has ring buffers has these helpers too, unless it is locked down. */
    if (reason && strstr(reason, "bpf_probe_read"))
        return error_cure(error_new("the kernel's lockdown keeps BPF from reading kernel memory"),
                          "Boot with lockdown=integrity in place of lockdown=confidentiality. "
                          "Secure Boot needs no more.");
    if (code == ENOMEM || code == EMFILE)
        return error_system(code, "cannot load the BPF programs");
    struct error *error =
        error_new("the kernel's verifier refused the BPF programs: %s", reason ?: strerror(code));
    error->code = ENOEXEC;
    return error_cure(error, "Please report this as a bug, with the output of 'uname -r' and of "
                             "'SPROFD_DEBUG=1 sprofd doctor'.");
}
