/* Before Linux 5.12, a global function cannot take a pointer. This turns each function of a list
 * into three: its body, which is inlined; a global function around that, which takes numbers and
 * finds the pointers again; and an overload for the callers, which turns their pointers into
 * numbers.
 *
 * Expand the list with DECLARE_OVERLOAD before the bodies, and with DEFINE_OVERLOAD after them. A
 * call prefers an overload that has pass_object_size, and the operator & never finds that one. */
#pragma once

#include <stdint.h>

#define FUNCTION static inline __attribute__((always_inline, overloadable, unused))

/* F(type, position) for each parameter. The first is a pointer. */
#define EACH_1(F, a) F(a, 1)
#define EACH_2(F, a, b) F(a, 1), F(b, 2)
#define EACH_3(F, a, b, c) EACH_2(F, a, b), F(c, 3)
#define EACH_4(F, a, b, c, d) EACH_3(F, a, b, c), F(d, 4)
#define EACH_5(F, a, b, c, d, e) EACH_4(F, a, b, c, d), F(e, 5)
#define SIXTH(a, b, c, d, e, f, ...) f
#define EACH(F, ...) SIXTH(__VA_ARGS__, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )(F, __VA_ARGS__)

#define MARK_1 const __attribute__((pass_object_size(0)))
#define MARK_2
#define MARK_3
#define MARK_4
#define MARK_5
#define AS_PARAMETER(type, n) type MARK_##n argument_##n
#define AS_NUMBER(type, n) uint64_t number_##n
#define AS_KEPT(type, n) ({ KEEP_ARGUMENT(number_##n); })

#define MACHINE_AROUND_ROOM(at) ((const char *)(at) - __builtin_offsetof(struct machine, room))
#define NUMBER_OF(m) HOST((const struct machine *)(m))->number
#define REGION_NUMBER(m, one)                                                                      \
    ((uint64_t)((const char *)(uint64_t)(one) -                                                    \
                (const char *)((const struct machine *)(m))->regions) /                            \
     sizeof(struct region))

/* A region is one of the machine's, and an op is its current one. */
#define TO_NUMBER(type, n)                                                                         \
    _Generic((type)0,                                                                              \
        struct machine *: NUMBER_OF(argument_1),                                                   \
        const struct machine *: NUMBER_OF(argument_1),                                             \
        struct common_translation *: NUMBER_OF(MACHINE_AROUND_ROOM(argument_1)),                   \
        struct region *: REGION_NUMBER(argument_1, argument_##n),                                  \
        const struct region *: REGION_NUMBER(argument_1, argument_##n),                            \
        const struct uop *: 0,                                                                     \
        default: (uint64_t)argument_##n)

#define FROM_NUMBER(type, n)                                                                       \
    _Generic((type)0,                                                                              \
        struct machine *: m,                                                                       \
        const struct machine *: m,                                                                 \
        struct common_translation *: (void *)&m->room,                                             \
        struct region *: &ELEMENT(m->regions, number_##n),                                         \
        const struct region *: &ELEMENT(m->regions, number_##n),                                   \
        const struct uop *: op_at(m->pc),                                                          \
        default: (type)number_##n)

#define DECLARE_OVERLOAD(result, name, ...) FUNCTION result name(EACH(AS_PARAMETER, __VA_ARGS__));

#define DEFINE_OVERLOAD(result, name, ...)                                                         \
    SCALAR_FUNCTION result name##_by_number(EACH(AS_NUMBER, __VA_ARGS__))                          \
    {                                                                                              \
        EACH(AS_KEPT, __VA_ARGS__);                                                                \
        struct machine *m = bpf_map_lookup_elem(&machines, &(uint32_t){(uint32_t)number_1});       \
        return m ? (&name)(EACH(FROM_NUMBER, __VA_ARGS__)) : 0;                                    \
    }                                                                                              \
    FUNCTION result name(EACH(AS_PARAMETER, __VA_ARGS__))                                          \
    {                                                                                              \
        return name##_by_number(EACH(TO_NUMBER, __VA_ARGS__));                                     \
    }
