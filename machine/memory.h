/* The tick's private view of memory. Lines are read from the process on first use, only from plain
 * memory, and stores change the copies. A read that fails leaves its line unknown. */
#pragma once

#include "machine/state.h"

enum {
    MAX_CHAIN = 8,
    HINTED_BYTES = 1 << 18, /* of addresses that share a hint at their region */
    CACHED_READ_NS = 100,  /* a read that takes this much longer than the quickest went to memory */
    LONGEST_READ_NS = 600, /* one that takes longer still was held up by something else */
};

/* Whether a region in use shares pages with this one. A store through either would be missed by
 * loads through the other. */
FUNCTION int has_alias(const struct machine *m, const struct region *region)
{
    if (!m || !region)
        return true;
    KEEP_LOOP
    for (uint32_t i = 1; i < REGION_COUNT && i < m->regions_used; i++) {
        const struct region *other = &m->regions[i];
        if (other->backing == region->backing && (other->flags | region->flags) & REGION_SHARED &&
            region->start - region->bias < other->end - other->bias &&
            other->start - other->bias < region->end - region->bias)
            return true;
    }
    return false;
}

INLINE uint64_t line_address(uint64_t address)
{
    return address & ~(uint64_t)(LINE_BYTES - 1);
}

INLINE bool region_has(const struct region *region, uint64_t address)
{
    return address - region->start < region->end - region->start;
}

INLINE uint8_t *region_hint(struct machine *m, uint64_t address)
{
    return &ELEMENT(m->region_hints, scramble(address / HINTED_BYTES));
}

FUNCTION uint64_t search_regions(struct machine *m, uint64_t address)
{
    if (!m)
        return 0;
    uint32_t used = m->regions_used;
    KEEP_LOOP
    for (uint32_t i = 1; i < REGION_COUNT && i < used; i++)
        if (region_has(&m->regions[i], address))
            return *region_hint(m, address) = (uint8_t)i;
    return 0;
}

/* The number of the region at the address, among those found so far. Region 0 is empty, and stands
 * for none. */
INLINE uint64_t known_region(struct machine *m, uint64_t address)
{
    uint64_t hint = *region_hint(m, address);
    return hint < m->regions_used && region_has(&ELEMENT(m->regions, hint), address)
               ? hint
               : search_regions(m, address);
}

/* Asks the host. Where nothing is mapped, the line gets a region that allows nothing, so that it
 * is not asked for again. */
FUNCTION uint64_t add_region(struct machine *m, uint64_t address)
{
    if (!m || m->regions_used >= REGION_COUNT)
        return 0;
    struct region *region = &ELEMENT(m->regions, m->regions_used);
    if (!host_find_region(m, address, region))
        *region = (struct region){line_address(address), line_address(address) + LINE_BYTES};
    if (region->flags & REGION_SHARED)
        m->shares_memory = true;
    if (region->backing && m->shares_memory && has_alias(m, region))
        region->flags &= ~(uint32_t)REGION_READABLE;
    return *region_hint(m, address) = (uint8_t)m->regions_used++;
}

/* For use outside a step. */
INLINE struct region *region_at(struct machine *m, uint64_t address)
{
    return &ELEMENT(m->regions, known_region(m, address) ?: add_region(m, address));
}

/* Likewise: finds the mappings that loads and stores of up to a line's size are about to need. */
INLINE void prepare_access(struct machine *m, uint64_t address, uint64_t size)
{
    region_at(m, address);
    region_at(m, address + size - 1);
}

/* For use within a step: asks for a mapping that is not known yet, and gives region 0 meanwhile. */
INLINE const struct region *region_at_hand(struct machine *m, uint64_t address)
{
    uint64_t number = known_region(m, address);
    if (!number && m->regions_used < REGION_COUNT)
        ask_for(m, NEED_MAPPING, address);
    return &ELEMENT(m->regions, number);
}

INLINE uint8_t *bucket_of(struct machine *m, uint64_t address)
{
    return &ELEMENT(m->buckets, address / LINE_BYTES ^ address / LINE_BYTES / BUCKET_COUNT);
}

/* Marks as unknown whatever part of a line lies between two addresses. */
FUNCTION int forget_in_line(struct machine *m, uint64_t number, uint64_t start, uint64_t end)
{
    if (!m)
        return 0;
    struct line *line = &ELEMENT(m->lines, number);
    KEEP_LOOP
    for (uint64_t i = 0; i < LINE_BYTES / 64; i++) {
        uint64_t at = line_address(line->tag) + 64 * i, bytes = UINT64_MAX;
        if (start >= at + 64 || end <= at)
            continue;
        if (start > at)
            bytes <<= start - at;
        if (end < at + 64)
            bytes &= UINT64_MAX >> (at + 64 - end);
        line->unknown[i] |= bytes;
        line->written[i] |= bytes;
    }
    return 0;
}

/* After a fence: reads the line again, but keeps what the trace stored in it. */
FUNCTION int refresh_line(struct machine *m, uint64_t number)
{
    if (!m)
        return 0;
    struct line *line = &ELEMENT(m->lines, number);
    line->tag = line_address(line->tag) | m->fences;
    if (line->is_code)
        return 0;
    uint64_t failed =
        host_read(m, m->scratch, LINE_BYTES, line_address(line->tag)) ? UINT64_MAX : 0;
    for (uint64_t i = 0; i < LINE_BYTES / 8; i++) {
        loose_word *word = (loose_word *)&line->bytes[8 * i];
        uint64_t kept = spread_bytes(line->written[i / 8] >> 8 * (i % 8));
        *word = (*word & kept) | (m->scratch[i] & ~kept);
    }
    for (uint64_t i = 0; i < LINE_BYTES / 64; i++)
        line->unknown[i] = (line->unknown[i] & line->written[i]) | (failed & ~line->written[i]);
    return 0;
}

/* Reads a line of data, and notes how long it had to wait. Zero on success. */
INLINE long read_timed(struct machine *m, struct line *line, uint64_t address)
{
    uint64_t began_ns = host_time_ns();
    long failure = host_read(m, line->bytes, LINE_BYTES, address);
    uint64_t took_ns = host_time_ns() - began_ns;
    if (took_ns < m->quickest_read_ns)
        m->quickest_read_ns = took_ns;
    uint64_t excess_ns = took_ns - m->quickest_read_ns;
    if (!failure && excess_ns > CACHED_READ_NS)
        m->trace.waited_ns += excess_ns < LONGEST_READ_NS ? (uint32_t)excess_ns : LONGEST_READ_NS;
    return failure;
}

INLINE uint64_t add_line(struct machine *m, uint64_t address)
{
    const struct region *region = region_at_hand(m, address);
    if (!(region->flags & REGION_READABLE))
        return 0;
    uint64_t number = m->lines_used;
    if (number >= LINE_COUNT) {
        end_trace(m, END_CAPACITY);
        return 0;
    }
    m->lines_used++;
    struct line *line = &ELEMENT(m->lines, number);
    uint8_t *bucket = bucket_of(m, address);
    line->tag = address | m->fences;
    line->next = *bucket;
    *bucket = (uint8_t)number;
    line->is_code = region->file && !(region->flags & REGION_WRITABLE);
    long failure = region->file ? host_read(m, line->bytes, LINE_BYTES, address)
                                : read_timed(m, line, address);
    uint64_t failed = failure ? UINT64_MAX : 0;
    for (uint64_t i = 0; i < LINE_BYTES / 64; i++) {
        line->unknown[i] = failed;
        line->written[i] = 0;
    }
    for (uint32_t i = 0; i < FORGOTTEN_COUNT && i < m->forgotten_used; i++)
        forget_in_line(m, number, m->forgotten[i].start, m->forgotten[i].end);
    return number;
}

/* The number of the line at the address, or 0 if there is none. May end the trace, or ask for a
 * mapping, as may all that load or store. */
FUNCTION uint64_t find_line(struct machine *m, uint64_t address)
{
    if (!m)
        return 0;
    address = line_address(address);
    uint64_t number = *bucket_of(m, address);
    KEEP_LOOP
    for (int i = 0; i < MAX_CHAIN; i++) {
        if (!number)
            return add_line(m, address);
        const struct line *line = &ELEMENT(m->lines, number);
        if (line_address(line->tag) == address) {
            if (line->tag != (address | m->fences))
                refresh_line(m, number);
            return number;
        }
        number = line->next;
    }
    end_trace(m, END_CAPACITY);
    return 0;
}

/* The line at the address, or NULL. */
INLINE struct line *line_at(struct machine *m, uint64_t address)
{
    struct line *line = &m->lines[*bucket_of(m, address)];
    if (UNLIKELY(line->tag != (line_address(address) | m->fences))) {
        uint64_t number = find_line(m, address);
        if (!number)
            return 0;
        line = &ELEMENT(m->lines, number);
    }
    return line;
}

/* Whether one of a line's mask words covers the whole access. */
INLINE bool is_compact(uint64_t address, uint64_t slack)
{
    return (address & 63) * 8 <= 448 + slack;
}

INLINE uint64_t line_value(const struct line *line, uint64_t address)
{
    return *(const loose_word *)&line->bytes[opaque(address) & (LINE_BYTES - 1)];
}

INLINE uint64_t line_unknown(const struct line *line, uint64_t address)
{
    return ELEMENT(line->unknown, address / 64) >> (address & 63);
}

/* The access must be compact. */
INLINE void line_store(struct line *line, uint64_t address, uint64_t slack, uint64_t value,
                       uint64_t unknown)
{
    loose_word *word = (loose_word *)&line->bytes[opaque(address) & (LINE_BYTES - 1)];
    *word ^= (*word ^ value) & bits_of(slack);
    uint64_t bytes = bytes_of(slack) << (address & 63);
    uint64_t *mask = &ELEMENT(line->unknown, address / 64);
    *mask ^= (*mask ^ unknown << (address & 63)) & bytes;
    ELEMENT(line->written, address / 64) |= bytes;
}

/* Any load: leaves the value in m->loaded and returns its unknown bytes. */
FUNCTION uint64_t load(struct machine *m, uint64_t address, uint64_t slack)
{
    if (!m)
        return 0xff;
    const struct line *line = line_at(m, address);
    if (!line)
        return 0xff;
    uint64_t value = line_value(line, address), unknown = line_unknown(line, address);
    if (!is_compact(address, slack)) {
        uint64_t first = 64 - (address & 63);
        if (!(line = line_at(m, address + first)))
            return 0xff;
        value = (value & bits_of(64 - 8 * first)) | line_value(line, address + first) << 8 * first;
        unknown |= line_unknown(line, address + first) << first;
    }
    m->loaded = value;
    return unknown & bytes_of(slack);
}

/* Nothing is stored unless all of it is. */
FUNCTION int store(struct machine *m, uint64_t address, uint64_t slack, uint64_t value,
                   uint64_t unknown)
{
    if (!m)
        return 1;
    struct line *line = line_at(m, address);
    if (line && !is_compact(address, slack)) {
        uint64_t first = 64 - (address & 63);
        struct line *next = line_at(m, address + first);
        if (next)
            line_store(line, address, 64 - 8 * first, value, unknown);
        address += first;
        slack += 8 * first;
        value >>= 8 * first;
        unknown >>= first;
        line = next;
    }
    if (!line)
        return has_ended(m) || m->need || end_trace(m, END_ADDRESS);
    line_store(line, address, slack, value, unknown);
    return 0;
}

/* Makes a whole stretch of memory unknown. */
FUNCTION int forget_memory(struct machine *m, uint64_t start, uint64_t end)
{
    if (!m)
        return 1;
    const struct region *region = region_at_hand(m, start);
    if (m->need)
        return 1;
    if (!(region->flags & REGION_READABLE) || end < start || end > region->end)
        return end_trace(m, END_ADDRESS);
    uint32_t used = m->forgotten_used++;
    if (used >= FORGOTTEN_COUNT)
        return end_trace(m, END_CAPACITY);
    ELEMENT(m->forgotten, used).start = start;
    ELEMENT(m->forgotten, used).end = end;
    KEEP_LOOP
    for (uint32_t i = 1; i < LINE_COUNT && i < m->lines_used; i++)
        forget_in_line(m, i, start, end);
    return 0;
}

INLINE int fence(struct machine *m)
{
    if (m->shares_memory && ++m->fences == LINE_BYTES - 1)
        return end_trace(m, END_CAPACITY);
    return 0;
}

INLINE void reset_memory(struct machine *m)
{
    for (uint32_t i = 0; i < BUCKET_COUNT; i += 8)
        *(volatile loose_word *)&m->buckets[i] = 0;
    m->lines[0].tag = LINE_BYTES - 1; /* more fences than there can be */
    m->lines_used = m->regions_used = 1;
    m->forgotten_used = 0;
    m->fences = 0;
    m->trace.waited_ns = 0;
    m->quickest_read_ns += m->quickest_read_ns ? 1 : LONGEST_READ_NS;
}
