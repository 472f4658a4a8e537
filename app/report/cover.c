#include "app/report/cover.h"

#include "app/output/json.h"
#include "app/report/scale.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>

// Of the chart, or else of the raster.
static void draw(Cover *cover, PictureRank rank, const Chart *chart, const Raster *raster) {
    if (rank <= cover->rank) return;
    Error error = {"out of host memory while drawing a chart"};
    char *svg = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&svg, &size);
    if (out && chart) chart_put_thumbnail(out, chart);
    const bool is_drawn = out && (chart || raster_put_thumbnail(out, raster, &error));
    if (out && fclose(out) == 0 && is_drawn) {
        free(cover->svg);
        cover->svg = svg, cover->rank = rank;
        cover->caption = format_path("%s", chart ? chart->title : raster->title);
    } else {
        free(svg);
        cover->failure = error;
    }
}

void cover_offer_chart(Cover *cover, PictureRank rank, const Chart *chart) {
    Error ignored; // the gallery reports it
    if (chart->point_count == 0 || !arena_ok(&chart->arena, &ignored)) return;
    Span span = EMPTY_SPAN;
    for (int64_t k = 0; k < chart->point_count; k++) span_include(&span, chart->points[k].value, chart->value.is_log);
    draw(cover, span.least < span.most ? rank : RANK_BLANK, chart, NULL);
}

void cover_offer_raster(Cover *cover, PictureRank rank, const Raster *raster) {
    Span span = EMPTY_SPAN;
    for (int64_t k = 0; k < raster->across.count * raster->upright.count && !(span.least < span.most); k++)
        span_include(&span, raster->values[k], false);
    draw(cover, span.least < span.most ? rank : RANK_BLANK, NULL, raster);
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
