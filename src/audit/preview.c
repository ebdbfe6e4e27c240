#include "audit/preview.h"

#include <inttypes.h>

#include "audit/rehearsal.h"
#include "ingest/advice.h"
#include "ingest/causes.h"

enum {
    SAMPLE_MESSAGES = 10000,
    QUIET_MS = 2000, /* A pipe that has had messages and then pauses this long may never end. */
    SHOWN_PARTITIONS = 3,
};

typedef struct outline {
    int64_t rows, deletes;
    tarn_map partitions;
    tarn_buf examples;
} outline;

typedef struct preview {
    tarn_rehearsal base;
    tarn_causes causes;
    tarn_buf text;
} preview;

static bool skips(const tarn_tap *tap, const tarn_sink *sink, const tarn_message *message, size_t row)
{
    const tarn_rehearsal *self = (const tarn_rehearsal *)tap;
    return tarn_rehearsal_is_passed(self, sink, message, row) ||
           tarn_rehearsal_is_rejected(self, sink, message, row);
}

static tarn_status open_outline(tarn_rehearsal *self, tarn_twin *twin, tarn_error *err)
{
    (void)self;
    return tarn_allocated((twin->own = tarn_alloc(1, sizeof(outline))), err);
}

static bool follows(tarn_tap *tap, const tarn_sink *sink, const tarn_message *message)
{
    return !tarn_rehearsal_is_passed((tarn_rehearsal *)tap, sink, message, 0);
}

static tarn_status lift(tarn_tap *tap, const tarn_barrier *barrier, tarn_chunk *chunk, tarn_error *err)
{
    tarn_rehearsal *self = (tarn_rehearsal *)tap;
    if (barrier->kind != TARN_BARRIER_TRUNCATE || follows(tap, barrier->sink, tarn_chunk_message(chunk)))
        return tarn_barrier_lift(barrier, &self->router, chunk, err);
    tarn_chunk_pass_message(chunk);
    return TARN_OK;
}

static void spell_part(const tarn_partition_field *field, const tarn_value *source, tarn_buf *out)
{
    tarn_value part = tarn_transform_apply(field->transform, source);
    tarn_transform_kind kind = field->transform.kind;
    tarn_buf_printf(out, "%s%s=", out->size > 0 ? "/" : "", field->name);
    if (part.null) {
        tarn_buf_text(out, "null");
    } else if (kind == TARN_YEAR || kind == TARN_MONTH || kind == TARN_HOUR) {
        size_t start = out->size, size = kind == TARN_YEAR ? 4 : kind == TARN_MONTH ? 7 : 13;
        tarn_value_format(source, out);
        out->size = TARN_MIN(out->size, start + size);
    } else {
        tarn_value_format(&part, out);
    }
}

static tarn_status apply(tarn_tap *tap, tarn_chunk_output *output, tarn_error *err)
{
    tarn_buf *name = &((preview *)tap)->text;
    const tarn_column *rows = &output->changes.rows;
    const tarn_partition_spec *spec = &output->sink->table->spec;
    outline *of = tarn_twin_of(output->sink)->own;
    size_t changes = output->changes.list.size / sizeof(tarn_key_change), unused;

    tarn_rehearsal_pass(output);
    of->rows += (int64_t)rows->length;
    of->deletes += changes > 0 ? (int64_t)(changes - rows->length) : 0;
    for (size_t row = 0; spec->count > 0 && row < rows->length; row++) {
        name->size = 0;
        for (size_t i = 0; i < spec->count; i++) {
            const tarn_column *column = tarn_column_find(rows, spec->fields[i].source_id);
            tarn_value value = column ? tarn_column_value(column, row) : (tarn_value){.null = true};
            spell_part(&spec->fields[i], &value, name);
        }
        if (tarn_map_get(&of->partitions, tarn_buf_bytes(name), &unused))
            continue;
        if (of->partitions.count < SHOWN_PARTITIONS)
            tarn_buf_printf(&of->examples, "%s%.*s", of->partitions.count > 0 ? ", " : "",
                            TARN_SHOW(tarn_buf_bytes(name)));
        if (name->failed || of->examples.failed || !tarn_map_put(&of->partitions, tarn_buf_bytes(name), 0))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static tarn_status note_reject(tarn_tap *tap, const tarn_reject *reject, tarn_error *err)
{
    return tarn_allocated(tarn_causes_add(&((preview *)tap)->causes, reject->target, reject->reason), err);
}

static void spell_type(const tarn_field *field, tarn_buf *out)
{
    tarn_buf_text(out, tarn_type_name(field->type).text);
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_buf_text(out, i == 0 ? "<" : ", ");
        if (field->type.kind == TARN_STRUCT)
            tarn_buf_printf(out, "%s: ", field->children[i].name);
        spell_type(&field->children[i], out);
    }
    tarn_buf_text(out, field->child_count > 0 ? ">" : "");
}

static void print_column(const tarn_twin *twin, const tarn_field *column, int width, tarn_buf *out)
{
    const tarn_field *stored = tarn_field_find(&twin->schema.root, column->id);
    tarn_buf_printf(out, "    %-*s  ", width, column->name);
    spell_type(column, out);
    tarn_buf_text(out, column->typing == TARN_DECLARED   ? ", declared"
                       : column->typing == TARN_INFERRED ? ", inferred"
                                                         : "");
    if (twin->table && !stored) {
        tarn_buf_text(out, " (new)");
    } else if (stored && !tarn_field_equal(stored, column)) {
        tarn_buf_printf(out, " (was %s ", stored->name);
        spell_type(stored, out);
        tarn_buf_byte(out, ')');
    }
    tarn_buf_byte(out, '\n');
}

static void print_key(const tarn_shape *shape, tarn_buf *out)
{
    const tarn_identity *identity = &shape->identity;
    tarn_buf_text(out, identity->key_count > 0 ? "  key: " : "  key: none, so rows are appended");
    for (size_t i = 0; i < identity->key_count; i++)
        tarn_buf_printf(out, "%s%s", i > 0 ? ", " : "",
                        tarn_field_find(&shape->schema.root, identity->key_ids[i])->name);
    tarn_buf_text(out, shape->scope.count > 0 ? ", within each partition\n" : "\n");
    if (identity->order_id)
        tarn_buf_printf(out, "  order by: %s\n",
                        tarn_field_find(&shape->schema.root, identity->order_id)->name);
}

static void print_partitions(const tarn_sink *sink, outline *of, tarn_buf *out)
{
    const tarn_partition_spec *spec = &sink->table->spec;
    tarn_buf_text(out, spec->count > 0 ? "  partitioned by: " : "  partitioned by: nothing\n");
    for (size_t i = 0; i < spec->count; i++) {
        const tarn_field *source = tarn_field_find(&sink->shape.schema.root, spec->fields[i].source_id);
        const char *name = source ? source->name : spec->fields[i].name;
        tarn_transform transform = spec->fields[i].transform;
        tarn_type_text verb = tarn_transform_name(transform);
        if (transform.kind == TARN_IDENTITY)
            tarn_buf_text(out, name);
        else if (transform.argument > 0)
            tarn_buf_printf(out, "%.*s(%d,%s)", (int)strcspn(verb.text, "["), verb.text, transform.argument,
                            name);
        else
            tarn_buf_printf(out, "%s(%s)", verb.text, name);
        tarn_buf_text(out, i + 1 < spec->count ? ", " : "\n");
    }
    if (of->partitions.count > 0)
        tarn_buf_printf(out, "  partitions in the sample: %zu (%s%s)\n", of->partitions.count,
                        tarn_buf_string(&of->examples),
                        of->partitions.count > SHOWN_PARTITIONS ? ", ..." : "");
}

static void print_table(const tarn_twin *twin, tarn_buf *out)
{
    const tarn_sink *sink = twin->sink;
    const tarn_field *root = &sink->shape.schema.root;
    outline *of = twin->own;
    size_t width = 0;

    tarn_buf_printf(out, "%s: %s; the sample has %" PRId64 " row%s and %" PRId64 " delete%s for it\n",
                    sink->name.text, twin->table ? "exists" : "would be created", of->rows,
                    of->rows == 1 ? "" : "s", of->deletes, of->deletes == 1 ? "" : "s");
    if (of->rows + of->deletes > 0)
        print_key(&sink->shape, out);
    print_partitions(sink, of, out);
    tarn_buf_text(out, "  columns:\n");
    for (size_t i = 0; i < root->child_count; i++)
        width = TARN_MAX(width, strlen(root->children[i].name));
    for (size_t i = 0; i < root->child_count; i++)
        print_column(twin, &root->children[i], (int)width, out);
    tarn_buf_byte(out, '\n');
}

static void print_line(void *out, const char *line)
{
    tarn_buf_printf(out, "%s\n", line);
}

static tarn_status read_sample(tarn_rehearsal *self, const tarn_observer *observer, tarn_error *err)
{
    const tarn_progress *totals = &self->totals;
    int64_t heard_ms = 0;
    tarn_status rc = tarn_rehearsal_init(self, err);
    self->run.warnings = (tarn_warnings){observer->warn, observer->context};
    if (rc == TARN_OK)
        rc = tarn_rehearsal_open(self, &self->mark.start, err);
    for (tarn_delivery delivery = {0}; rc == TARN_OK && !delivery.ended;) {
        int64_t wanted = SAMPLE_MESSAGES - (totals->messages - totals->repeated);
        if (wanted <= 0 || (observer->progress && !observer->progress(observer->context, totals)) ||
            (!self->run.can_rewind && heard_ms && tarn_monotonic_ms() - heard_ms > QUIET_MS))
            break;
        if ((rc = tarn_rehearsal_poll(self, (size_t)wanted, &delivery, err)) == TARN_OK)
            rc = tarn_intake_take(self->intake, &delivery, err);
        heard_ms = delivery.count > 0 ? tarn_monotonic_ms() : heard_ms;
    }
    return rc;
}

tarn_status tarn_preview(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                         const tarn_observer *observer, tarn_buf *out, tarn_error *err)
{
    preview self = {.base = {{skips, lift, apply, note_reject, .follows = follows},
                             warehouse,
                             *settings,
                             .welcome = open_outline}};
    tarn_status rc = read_sample(&self.base, observer, err);
    for (size_t i = 0; i < self.base.twin_count; i++) {
        const tarn_twin *twin = self.base.twins[i];
        outline *of = twin->own;
        if (rc == TARN_OK && twin->sink->table)
            print_table(twin, out);
        if (of) {
            tarn_map_dispose(&of->partitions);
            tarn_buf_dispose(&of->examples);
        }
        tarn_free(of);
    }
    const tarn_warnings lines = {print_line, out};
    tarn_causes_tell(&self.causes, "would be rejected", &lines);
    if (rc == TARN_OK) {
        tarn_advise_on_selection(&self.base.router, &lines);
        tarn_advise_on_sections(&self.base.router, &lines);
    }
    tarn_buf_printf(out, "read %" PRId64 " message%s as a sample, and wrote nothing\n",
                    self.base.totals.messages, self.base.totals.messages == 1 ? "" : "s");
    tarn_causes_dispose(&self.causes);
    tarn_buf_dispose(&self.text);
    tarn_rehearsal_dispose(&self.base);
    return rc == TARN_OK ? tarn_buf_status(out, err) : rc;
}
