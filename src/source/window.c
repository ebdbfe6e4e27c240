#include "source/window.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "base/utf8.h"

enum {
    TAR_MAGIC_OFFSET = 257,
    BLOCK_BYTES = TARN_WINDOW_BLOCK_BYTES,
    /* Keeps the list of messages about as small as their text, however short the lines are. */
    MAX_MESSAGES = 128 << 10,
    PLACE_SIZE = 512,
    HELD_SHARE = 64, /* A transaction waits for its end in at most this fraction of the memory. */
};

typedef struct newline {
    uint32_t at : 30; /* Within its block. */
    uint32_t after_return : 1;
    uint32_t between_objects : 1; /* The line ends in "}", and the next starts with "{". */
} newline;

typedef struct tarn_newlines {
    newline *items;
    size_t count, capacity;
} tarn_newlines;

bool tarn_window_init(tarn_window *window, tarn_source *source, tarn_stream_kind kind, const char *name,
                      const tarn_source_options *options)
{
    char *shown = tarn_stream_name_of(name);
    if (!shown)
        return false;
    *window = (tarn_window){
        .stream = {.source = source, .kind = kind, .name = shown, .partition_count = 1},
        .name = shown,
        .warnings = options->warnings,
        .stamper = options->stamper && options->stamper->has_transactions ? options->stamper : NULL,
        .starved = true};
    return true;
}

static void free_buffers(tarn_window *window)
{
    for (size_t i = 0; i < window->block_capacity; i++)
        tarn_free(window->blocks[i].items);
    tarn_free(window->blocks);
    tarn_free(window->messages);
    tarn_buf_dispose(&window->text);
    *window = (tarn_window){.stream = window->stream, .name = window->name};
}

void tarn_window_dispose(tarn_window *window)
{
    free_buffers(window);
    tarn_free(window->name);
    window->name = NULL;
}

/* The newlines of the input before the byte `at` of the text. */
static int64_t count_lines(const tarn_window *window, size_t at)
{
    size_t count = 0, block = 0;
    for (; block < at / BLOCK_BYTES; block++)
        count += window->blocks[block].count;
    if (block < window->block_count) {
        const tarn_newlines *lines = &window->blocks[block];
        for (size_t i = 0; i < lines->count && lines->items[i].at < at % BLOCK_BYTES; i++)
            count++;
    }
    return window->lines_before + (int64_t)count;
}

void tarn_window_locate(const tarn_window *window, int64_t offset, char *out, size_t size)
{
    int64_t line = count_lines(window, (size_t)(offset - window->text_offset)) + 1;
    snprintf(out, size, "%s line %" PRId64, window->name, line);
}

size_t tarn_window_goal(const tarn_window *window, const tarn_poll *poll)
{
    size_t unfinished = window->text.size - window->taken;
    size_t wanted = TARN_MAX(poll->max_bytes, 2 * unfinished);
    return window->taken + TARN_MAX(TARN_MIN(wanted, TARN_MAX_MESSAGE_BYTES), unfinished + BLOCK_BYTES);
}

void tarn_window_discard(tarn_window *window, size_t size)
{
    TARN_ASSERT(size <= window->taken);
    if (size == 0)
        return;
    window->lines_before = count_lines(window, size);
    memmove(window->text.data, window->text.data + size, window->text.size - size);
    window->text.size -= size;
    window->text_offset += (int64_t)size;
    window->taken -= size;
}

bool tarn_window_reserve(tarn_window *window, size_t size)
{
    return tarn_buf_reserve(&window->text, size - window->text.size) &&
           TARN_RESERVE(window->blocks, window->block_capacity, size / BLOCK_BYTES + 1);
}

bool tarn_window_index(tarn_window *window, size_t block, size_t size)
{
    /* A copy, because neighbouring blocks share a cache line and belong to other threads. */
    tarn_newlines lines = window->blocks[block];
    const uint8_t *start = window->text.data + block * BLOCK_BYTES, *end = start + size;
    bool ok = true;

    lines.count = 0;
    for (const uint8_t *at = start; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++) {
        ok = lines.count < lines.capacity || TARN_RESERVE(lines.items, lines.capacity, lines.count + 1);
        if (!ok)
            break;
        bool inside = at - start >= 2 && end - at >= 2; /* Bytes outside the block may not be read yet. */
        bool after_return = inside && at[-1] == '\r';
        lines.items[lines.count++] = (newline){(uint32_t)(at - start), after_return,
                                               inside && at[-1 - after_return] == '}' && at[1] == '{'};
    }
    window->blocks[block] = lines;
    return ok;
}

void tarn_window_filled(tarn_window *window, size_t size)
{
    window->text.size = size;
    window->block_count = (size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    window->next_block = window->next_newline = 0;
    window->starved = false;
}

static tarn_status check_encoding(const tarn_window *window, tarn_error *err)
{
    static const char utf16[] = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
    static const struct {
        const char *magic;
        size_t size;
        const char *what;
    } foreign[] = {
        {"\x1F\x8B", 2, "compressed with gzip; pipe it through `gzip -dc` to --from -"},
        {"\x28\xB5\x2F\xFD", 4, "compressed with zstd; pipe it through `zstd -dc` to --from -"},
        {"BZh", 3, "compressed with bzip2; unpack it with `bzip2 -d`"},
        {"\xFD"
         "7zXZ",
         5, "compressed with xz; unpack it with `xz -d`"},
        {"PK\3\4", 4, "a zip archive; unpack it with `unzip`"},
        {"\xFF\xFE", 2, utf16},
        {"\xFE\xFF", 2, utf16},
        {"{\0", 2, utf16},
        {"\0{", 2, utf16},
        {"[\0", 2, utf16},
        {"\0[", 2, utf16},
    };
    for (size_t i = 0; i < TARN_COUNT(foreign); i++)
        if (tarn_bytes_starts(tarn_buf_bytes(&window->text),
                              tarn_bytes_over(foreign[i].magic, foreign[i].size)))
            return tarn_fail(err, TARN_INVALID, "%s is %s", window->name, foreign[i].what);
    const tarn_buf *text = &window->text;
    if (text->size > TAR_MAGIC_OFFSET + 5 && text->data[TAR_MAGIC_OFFSET - 1] == 0 &&
        memcmp(text->data + TAR_MAGIC_OFFSET, "ustar", 5) == 0)
        return tarn_fail(err, TARN_INVALID, "%s is a tar archive; unpack it with `tar -xf`", window->name);
    if (text->size > 0 && !memchr(text->data, '\n', text->size) && memmem(text->data, text->size, "}\r{", 3))
        return tarn_fail(err, TARN_INVALID,
                         "%s ends its lines with a bare CR; convert it with `tr '\\r' '\\n'`", window->name);
    return TARN_OK;
}

/* The other members stay zero. A whole struct would be built on the stack, and reading that back stalls. */
static void set_message(const tarn_window *window, size_t index, size_t start, size_t end)
{
    tarn_message *message = &window->messages[index];
    message->value = tarn_bytes_over(window->text.data + start, end - start);
    message->offset = window->text_offset + (int64_t)start;
    message->stream = window->stream.number;
}

/* Takes the lines after the last message for as long as the index shows that each stands alone. They are what
 * the framer would cut, and leave it as it is, but here the text is not touched. */
static void take_plain_lines(tarn_window *window, size_t max_count, size_t max_taken)
{
    size_t count = window->message_count, taken = window->taken, start = 0;
    size_t block = window->next_block, i = window->next_newline;

    for (; block < window->block_count; block++, i = 0) {
        const tarn_newlines lines = window->blocks[block];
        for (; i < lines.count; i++) {
            newline line = lines.items[i];
            size_t at = block * BLOCK_BYTES + line.at, end = at - line.after_return;
            if (at < taken)
                continue;
            if (!line.between_objects || count == max_count || taken >= max_taken)
                goto done;
            if (start == 0 ? end != taken : end - start > TARN_MAX_MESSAGE_BYTES)
                goto done;
            if (start > 0)
                set_message(window, count++, start, end);
            taken = end;
            start = at + 1;
        }
    }
done:
    window->message_count = count;
    window->taken = taken;
    window->next_block = block;
    window->next_newline = i;
}

/* Waits first for the earlier messages to be committed, since a pipe cannot give them again. */
static tarn_status refuse_large(tarn_window *window, const tarn_poll *poll, tarn_delivery *out,
                                tarn_error *err)
{
    char place[PLACE_SIZE];
    out->has_deferred = poll->defers_large && !window->has_met_large;
    window->has_met_large = true;
    if (out->has_deferred)
        return TARN_OK;
    tarn_window_locate(window, window->text_offset + (int64_t)window->taken, place, sizeof place);
    return tarn_fail(err, TARN_INVALID, "%s: the message is larger than the limit of %d MiB", place,
                     TARN_MAX_MESSAGE_BYTES >> 20);
}

/* Cuts none only if the window starves, or the next message is too large. */
static void cut_messages(tarn_window *window, size_t max_count, size_t max_taken)
{
    do {
        tarn_bytes found =
            tarn_framer_next(&window->framer, tarn_buf_bytes(&window->text), &window->taken, window->ending);
        size_t start = window->taken - found.size;
        /* An unfinished message may be followed by the line end and what else it takes to see its end. */
        bool too_large = found.size ? found.size > TARN_MAX_MESSAGE_BYTES
                                    : window->text.size - start > TARN_MAX_MESSAGE_BYTES + BLOCK_BYTES;
        if (too_large) {
            window->taken = start; /* Those before it are delivered first; the next take comes back here. */
            break;
        }
        if (found.size == 0) {
            window->starved = true;
            break;
        }
        set_message(window, window->message_count++, start, window->taken);
        if (!window->framer.in_array)
            take_plain_lines(window, max_count, max_taken);
    } while (window->message_count < max_count && window->taken < max_taken);
}

/* Where a take began. */
typedef struct bookmark {
    size_t taken, next_block, next_newline;
    tarn_framer framer;
} bookmark;

static tarn_status cut_again(tarn_window *window, const bookmark *start, size_t count, tarn_error *err)
{
    window->taken = start->taken;
    window->next_block = start->next_block;
    window->next_newline = start->next_newline;
    window->framer = start->framer;
    window->message_count = 0;
    window->starved = false;
    if (!TARN_RESERVE(window->messages, window->message_capacity, count))
        return tarn_nomem(err);
    if (count > 0)
        cut_messages(window, count, SIZE_MAX);
    return TARN_OK;
}

static bool ends_outside_transactions(const tarn_window *window)
{
    tarn_stamp stamp = {0};
    for (size_t i = window->message_count; i-- > 0 && stamp.role == TARN_ROLE_NONE;)
        stamp = window->stamper->stamp(window->messages[i].value);
    return stamp.transaction == 0 && window->open.id == 0;
}

/* How many of the messages are whole transactions: the most up to `wanted`, or else the fewest. With none,
 * `*open` is the transaction that they all belong to. */
static size_t count_whole(const tarn_window *window, size_t wanted, tarn_transaction *open)
{
    size_t whole = 0;
    *open = window->open;
    for (size_t i = 0; i < window->message_count; i++) {
        if (!tarn_transaction_pass(open, window->stamper->stamp(window->messages[i].value)))
            whole = i;
        if (open->id == 0 && (whole == 0 || i < wanted))
            whole = i + 1;
        if (whole > 0 && i >= wanted)
            break;
    }
    return whole;
}

static void set_open(tarn_window *window, tarn_transaction open)
{
    window->open = open;
    window->stream.is_within_transaction = open.id != 0;
}

/* Cuts the messages back, or on, to the end of a transaction. One that has no end yet is left in the text. */
static tarn_status cut_at_transaction(tarn_window *window, const bookmark *start, const tarn_poll *poll,
                                      tarn_delivery *out, tarn_error *err)
{
    size_t wanted = window->message_count, whole = 0;
    tarn_transaction open;
    tarn_status rc = TARN_OK;

    for (size_t count = wanted; rc == TARN_OK && (whole = count_whole(window, wanted, &open)) == 0 &&
                                !window->starved && count < MAX_MESSAGES;)
        rc = cut_again(window, start, count = TARN_MIN(2 * count, MAX_MESSAGES), err);
    if (rc != TARN_OK || whole > 0) {
        set_open(window, (tarn_transaction){0});
        return rc == TARN_OK && whole < window->message_count ? cut_again(window, start, whole, err) : rc;
    }
    bool is_last = window->starved && window->ending != TARN_ENDING_NONE;
    if (!open.has_begin && (is_last || (window->starved && window->is_quiet))) {
        set_open(window, (tarn_transaction){0});
        return TARN_OK;
    }
    bool is_begun = window->open.id == open.id;
    bool must_go = is_last
                       ? window->ending == TARN_ENDING_FOR_GOOD
                       : !window->starved || window->taken - start->taken > tarn_memory_limit() / HELD_SHARE;
    if (is_begun || (must_go && !poll->defers_large)) {
        set_open(window, open);
        return TARN_OK;
    }
    rc = cut_again(window, start, 0, err);
    out->has_deferred = must_go;
    window->starved = !must_go;
    window->held = open;
    return rc;
}

tarn_status tarn_window_take(tarn_window *window, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    window->message_count = 0;
    if (window->starved)
        return TARN_OK;

    size_t left = window->text.size - window->taken;
    size_t max_count = TARN_MIN(TARN_MIN(poll->max_messages, MAX_MESSAGES), left + 1);
    if (!TARN_RESERVE(window->messages, window->message_capacity, max_count))
        return tarn_nomem(err);
    tarn_status rc = window->text_offset == 0 && window->taken == 0 ? check_encoding(window, err) : TARN_OK;
    const bookmark start = {window->taken, window->next_block, window->next_newline, window->framer};
    window->held = (tarn_transaction){0};
    if (rc != TARN_OK)
        return rc;
    cut_messages(window, max_count, window->taken + TARN_MIN(left + 1, poll->max_bytes));
    if (window->message_count == 0 && !window->starved)
        return refuse_large(window, poll, out, err);
    if (window->is_quiet && window->message_count == 0 && !window->open.has_begin)
        set_open(window, (tarn_transaction){0});
    if (window->stamper && window->message_count > 0 && !ends_outside_transactions(window))
        rc = cut_at_transaction(window, &start, poll, out, err);
    if (rc != TARN_OK || window->message_count == 0)
        return rc;

    const tarn_message *last = &window->messages[window->message_count - 1];
    window->stream.next_offset = last->offset + (int64_t)last->value.size;
    *out = (tarn_delivery){.messages = window->messages, .count = window->message_count};
    return TARN_OK;
}

bool tarn_window_announce(tarn_window *window, tarn_streams *streams, const char *id)
{
    window->stream.id = id;
    if (!tarn_streams_add(streams, &window->stream))
        return false;
    for (size_t i = 0; i < window->message_count; i++)
        window->messages[i].stream = window->stream.number;
    return true;
}

void tarn_window_finish(tarn_window *window)
{
    if (window->open.has_begin)
        tarn_warn(&window->warnings, "%s " TARN_SPLIT_WARNING, window->name);
    set_open(window, (tarn_transaction){0});
    if (window->held.id) {
        tarn_warn(&window->warnings, "%s: the last transaction has no END yet, and is left for the next run",
                  window->name);
    } else if (window->taken < window->text.size) {
        char place[PLACE_SIZE];
        tarn_window_locate(window, window->text_offset + (int64_t)window->taken, place, sizeof place);
        tarn_warn(&window->warnings, "%s: the last message is incomplete, and is left for the next run",
                  place);
    } else if (window->framer.in_array) {
        tarn_warn(&window->warnings, "%s ends before its array is closed", window->name);
    }
    free_buffers(window);
    window->stream.finished = true;
}
