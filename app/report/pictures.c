#include "app/report/pictures.h"

#include "app/report/scale.h"
#include "solvers/io/text/text.h"
#include <string.h>

Detail detail_for(int64_t job_count) {
    return job_count <= 40 ? (Detail){512, 1000, 6} : job_count <= 300 ? (Detail){160, 300, 2} : (Detail){64, 80, 2};
}

static Path picture_name(const Canvas *canvas, const char *subject) {
    return format_path("job.%s.%s", canvas->job->name, subject);
}

void show_chart(Canvas *canvas, const char *subject, PictureRank rank, Chart *chart) {
    cover_offer_chart(&canvas->cover, rank, chart);
    gallery_chart(canvas->gallery, canvas->out, picture_name(canvas, subject).text, chart);
}

void show_raster(Canvas *canvas, const char *subject, PictureRank rank, const Raster *raster) {
    cover_offer_raster(&canvas->cover, rank, raster);
    gallery_raster(canvas->gallery, canvas->out, picture_name(canvas, subject).text, raster);
}

Label shown_unit(hid_t file, const char *path) {
    const Path unit = attribute_text(file, path, "units");
    return raise_exponents(strcmp(unit.text, "1") == 0 ? "" : unit.text);
}

Label label_with_unit(hid_t file, const char *path, const char *name) {
    const Label unit = shown_unit(file, path);
    Label label = {""};
    text_append(label.text, sizeof label, unit.text[0] ? "%s (%s)" : "%s", name, unit.text);
    return label;
}
