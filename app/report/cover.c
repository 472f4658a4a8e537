#include "app/report/cover.h"

#include "app/output/json.h"
#include "app/report/drawing.h"
#include "app/report/scale.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>

static void draw(Cover *cover, PictureRank rank, Drawing drawing) {
    if (rank <= cover->rank) return;
    Error error;
    char *svg = drawing_svg(drawing, true, &error);
    if (!svg) {
        cover->failure = error;
        return;
    }
    free(cover->svg);
    cover->svg = svg, cover->rank = rank;
    cover->caption = format_path("%s", drawing.chart ? drawing.chart->title : drawing.raster->title);
}

void cover_offer_chart(Cover *cover, PictureRank rank, const Chart *chart) {
    Error ignored; // the gallery reports it
    if (chart->point_count == 0 || !arena_ok(&chart->arena, &ignored)) return;
    Span span = EMPTY_SPAN;
    for (int64_t k = 0; k < chart->point_count; k++) span_include(&span, chart->points[k].value, chart->value.is_log);
    draw(cover, span.least < span.most ? rank : RANK_BLANK, (Drawing){.chart = chart});
}

void cover_offer_raster(Cover *cover, PictureRank rank, const Raster *raster) {
    Span span = EMPTY_SPAN;
    for (int64_t k = 0; k < raster->across.count * raster->upright.count && !(span.least < span.most); k++)
        span_include(&span, raster->values[k], false);
    draw(cover, span.least < span.most ? rank : RANK_BLANK, (Drawing){.raster = raster});
}

void cover_add_number(Cover *cover, KeyNumber number) {
    if (!number.text.text[0]) number.text = brief_number(number.value, 4);
    if (cover->number_count < MAX_KEY_NUMBERS) cover->numbers[cover->number_count++] = number;
}

json_t *cover_json(const Cover *cover) {
    json_t *numbers = json_object();
    for (const KeyNumber *number = cover->numbers; number < cover->numbers + cover->number_count; number++) {
        json_t *name = to_json_text(number->name.text); // a damaged file's names need not be UTF-8
        numbers = with_member(numbers, json_string_value(name),
                              json_pack("{so so so so}", "text", to_json_text(number->text.text), "value",
                                        to_json_number(number->value), "unit", to_json_text(number->unit.text), "doubt",
                                        to_json_text(number->doubt)));
        json_decref(name);
    }
    return json_pack("{so so so so}", "svg", to_json_text(cover->svg), "caption", to_json_text(cover->caption.text),
                     "extent", to_json_text(cover->extent.text), "numbers", numbers);
}

void cover_free(Cover *cover) { free(cover->svg); }
