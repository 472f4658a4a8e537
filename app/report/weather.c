// The pictures of air over terrain: sections at true heights, plan views, and the rain on the ground.
#include "app/report/pictures.h"

#include "solvers/io/text/text.h"
#include <string.h>

enum { SEARCHED_LEVELS = 12, SECTION_ROWS = 240, MAX_TOPICS = 8 };

// What a picture shows: a dataset, or the sum of two, at the last frame.
typedef struct {
    const char *name, *title, *paths[2];
    Label label;
    double factor;
    bool hides_negatives;
    PictureRank rank;
} Topic;

typedef struct {
    Canvas *canvas;
    bool is_3d, is_flat;
    int64_t length[3]; // along x, y and z
    Pick picks[3];
    RasterAxis axes[2];
    int64_t frame;
    double time;
} Scene;

// Where a topic is strongest.
typedef struct {
    int64_t y, level;
    double size;
} Focus;

static Pick only(int64_t index) { return (Pick){.first = index, .stride = 1, .count = 1}; }

// The picks that a dataset has no axis for are left out. A volume with frames has all of them.
static double *read_part(const Scene *scene, const char *path, const Pick *frame, const Pick *z, Pick y, Error *error) {
    Pick picks[4];
    int rank = 0;
    if (frame) picks[rank++] = *frame;
    if (z) picks[rank++] = *z;
    if (scene->is_3d) picks[rank++] = y;
    picks[rank++] = scene->picks[0];
    return read_dataset_samples(scene->canvas->file, path, rank, picks, &scene->canvas->arena, error);
}

static double *read_topic(const Scene *scene, const Topic *topic, const Pick *z, Pick y, Error *error) {
    const Pick frame = only(scene->frame);
    double *values = read_part(scene, topic->paths[0], &frame, z, y, error);
    const double *added = values && topic->paths[1] ? read_part(scene, topic->paths[1], &frame, z, y, error) : NULL;
    if (!values || (topic->paths[1] && !added)) return NULL;
    for (int64_t k = 0; k < (z ? z->count : 1) * y.count * scene->picks[0].count; k++) {
        values[k] = topic->factor * (values[k] + (added ? added[k] : 0));
        if (topic->hides_negatives && values[k] < 0) values[k] = 0;
    }
    return values;
}

static bool find_focus(const Scene *scene, const Topic *topic, Focus *focus, Error *error) {
    const Pick levels = pick_spread(scene->length[2], scene->is_3d ? SEARCHED_LEVELS : scene->canvas->detail.side),
               y = scene->picks[1];
    *focus = (Focus){.y = scene->length[1] / 2};
    for (int64_t k = 0; k < levels.count; k++) {
        const Pick level = only(levels.first + k * levels.stride);
        const double *values = read_topic(scene, topic, &level, y, error);
        if (!values) return false;
        for (int64_t i = 0; i < y.count * scene->picks[0].count; i++) {
            if (fabs(values[i]) > focus->size)
                *focus = (Focus){
                    .y = y.first + i / scene->picks[0].count * y.stride, .level = level.first, .size = fabs(values[i])};
        }
    }
    return true;
}

// Of the coordinate at these indices.
static const double *read_coordinates(const Scene *scene, const char *path, Pick pick, Error *error) {
    return read_dataset_samples(scene->canvas->file, path, 1, &pick, &scene->canvas->arena, error);
}

static void show(const Scene *scene, const Topic *topic, const char *view, Path place, Raster raster) {
    const Path title = format_path("%s, time = %.6g s%s", topic->title, scene->time, place.text);
    raster.title = title.text, raster.value_label = topic->label.text, raster.across = scene->axes[0];
    show_raster(scene->canvas, format_path("%s%s", topic->name, view).text, topic->rank, &raster);
    scene->canvas->count++;
}

// From the lowest ground to the highest level. Each pixel takes the nearest level of its column.
static bool draw_section(const Scene *scene, const Topic *topic, Focus focus, Error *error) {
    const Pick levels = scene->picks[2], y = only(focus.y);
    const int64_t columns = scene->picks[0].count, rows = min_int64(SECTION_ROWS, scene->canvas->detail.side);
    const double *values = read_topic(scene, topic, &levels, y, error);
    const double *heights = values ? read_part(scene, "/height", NULL, &levels, y, error) : NULL;
    const double *ground = heights ? read_part(scene, "/terrain", NULL, NULL, y, error) : NULL;
    const double *place = ground ? read_coordinates(scene, scene->is_3d ? "/y" : "/x", y, error) : NULL;
    double *pixels = ARENA_NEW(&scene->canvas->arena, double, rows *columns);
    if (!place || !arena_ok(&scene->canvas->arena, error)) return false;
    double bottom = ground[0];
    for (int64_t x = 0; x < columns; x++) bottom = fmin(bottom, ground[x]);
    const double spacing = (heights[(levels.count - 1) * columns] - bottom) / (double)rows;
    for (int64_t x = 0; x < columns; x++) {
        for (int64_t row = 0, at = x; row < rows; row++) {
            const double z = bottom + spacing * ((double)row + 0.5);
            while (at + columns < levels.count * columns && heights[at] + heights[at + columns] < 2 * z) at += columns;
            pixels[row * columns + x] = z < ground[x] ? NAN : values[at];
        }
    }
    show(scene, topic, "", scene->is_3d ? format_path(", y = %.6g m", place[0]) : (Path){""},
         (Raster){.footnote = "",
                  .upright = {.label = {"height (m)"},
                              .count = rows,
                              .first = bottom + spacing / 2,
                              .spacing = spacing,
                              .is_resampled = true},
                  .values = pixels,
                  .gap_meaning = "Grey is the ground."});
    return true;
}

static bool is_all_zero(const Scene *scene, const double *plan) {
    for (int64_t k = 0; k < scene->picks[0].count * scene->picks[1].count; k++) {
        if (plan[k] != 0) return false;
    }
    return true;
}

// `level` is NULL for the ground. A plan with nothing on it is left out.
static bool draw_plan(const Scene *scene, const Topic *topic, const Pick *level, Error *error) {
    const double *values = read_topic(scene, topic, level, scene->picks[1], error);
    const double *z = values && level ? read_coordinates(scene, "/z", *level, error) : NULL;
    if (!values || (level && !z)) return false;
    if (is_all_zero(scene, values)) return true;
    if (scene->is_3d) {
        const char *kind = scene->is_flat ? "" : "terrain-following ";
        show(scene, topic, ".plan", z ? format_path(", %slevel z = %.6g m", kind, z[0]) : (Path){""},
             (Raster){.footnote = "", .upright = scene->axes[1], .is_to_scale = true, .values = values});
        return true;
    }
    const RasterAxis *x = &scene->axes[0];
    const Path title = format_path("%s, time = %.6g s", topic->title, scene->time);
    Chart chart = {.kind = CHART_PLOT,
                   .title = title.text,
                   .place = {.label = x->label.text},
                   .value = {.label = topic->label.text}};
    chart_series(&chart, (Series){.name = topic->name, .is_joined = true, .has_no_marks = true});
    for (int64_t k = 0; k < x->count; k++)
        chart_point(&chart, (Point){.place = x->first + x->spacing * (double)k, .value = values[k]});
    show_chart(scene->canvas, topic->name, topic->rank, &chart);
    scene->canvas->count++;
    return true;
}

static bool open_scene(Canvas *canvas, Scene *scene, Error *error) {
    Sampled height, times;
    if (!sampled_dataset(canvas->file, "/height", &height, error) ||
        !sampled_dataset(canvas->file, "/time", &times, error))
        return false;
    if (height.rank < 2 || height.rank > 3) return FAIL(error, "/height has a shape that cannot be drawn");
    *scene =
        (Scene){.canvas = canvas,
                .is_3d = height.rank == 3,
                .frame = times.length[0] - 1,
                .length = {height.length[height.rank - 1], height.rank == 3 ? height.length[1] : 1, height.length[0]}};
    for (int axis = 0; axis < 3; axis++) scene->picks[axis] = pick_spread(scene->length[axis], canvas->detail.side);
    for (int axis = 0; axis <= scene->is_3d; axis++) {
        const Pick pick = scene->picks[axis];
        const double *points = read_coordinates(scene, axis ? "/y" : "/x", pick, error);
        if (!points) return false;
        scene->axes[axis] = (RasterAxis){.label = label_with_unit(canvas->file, axis ? "/y" : "/x", axis ? "y" : "x"),
                                         .count = pick.count,
                                         .first = points[0],
                                         .spacing = pick.count > 1 ? points[1] - points[0] : 1};
    }
    const double *time = read_coordinates(scene, "/time", only(scene->frame), error);
    const double *ground = time ? read_part(scene, "/terrain", NULL, NULL, scene->picks[1], error) : NULL;
    if (ground) scene->time = time[0], scene->is_flat = is_all_zero(scene, ground);
    return ground;
}

static Topic topic_of(Canvas *canvas, const char *name, const char *title) {
    const char *path = arena_format(&canvas->arena, "/%s", name);
    return (Topic){.name = name,
                   .title = title,
                   .paths = {path ? path : "/"},
                   .label = label_with_unit(canvas->file, path ? path : "/", name),
                   .factor = 1,
                   .rank = RANK_FIELD};
}

// In order of interest, whether or not the result has them. Returns their number, or -1.
static int list_topics(Canvas *canvas, Topic topics[MAX_TOPICS], Error *error) {
    static const char *const others[][2] = {
        {"w", "Vertical wind"}, {"theta_pert", "Departure of theta"}, {"u", "Wind along x"}};
    H5Paths members;
    if (!list_members(canvas->file, "/", &canvas->arena, &members, error)) return -1;
    const bool has_cloud = h5_exists(canvas->file, "/qc"), has_rain = h5_exists(canvas->file, "/qr");
    int count = 0;
    topics[count++] = (Topic){.name = "cloud",
                              .title = has_cloud == has_rain ? "Cloud and rain"
                                       : has_cloud           ? "Cloud"
                                                             : "Rain",
                              .paths = {has_cloud ? "/qc" : "/qr", has_cloud && has_rain ? "/qr" : NULL},
                              .label = {"water (g/kg)"},
                              .factor = 1000,
                              .rank = RANK_FIELD};
    for (int64_t k = 0; k < members.count && count < MAX_TOPICS - COUNT_OF(others); k++) {
        const char *name = members.paths[k];
        if (strcmp(attribute_text(canvas->file, format_path("/%s", name).text, "long_name").text, "passive tracer") ==
            0)
            topics[count++] = topic_of(canvas, name, name);
    }
    for (int k = 0; k < COUNT_OF(others); k++) topics[count++] = topic_of(canvas, others[k][0], others[k][1]);
    return count;
}

bool has_terrain(const Canvas *canvas) {
    return h5_exists(canvas->file, "/terrain") && h5_exists(canvas->file, "/height");
}

// A cloud is followed by what radar sees of it near the ground, and by its rain.
static bool draw_rain(const Scene *scene, Error *error) {
    Canvas *canvas = scene->canvas;
    Topic echo = topic_of(canvas, "reflectivity", "Radar reflectivity over 0 dBZ"),
          rain = topic_of(canvas, "rain", "Rain on the ground");
    echo.hides_negatives = true, echo.rank = RANK_MAIN_FIELD;
    if (!h5_exists(canvas->file, "/thermo/rain_mass")) return true;
    const Pick lowest = only(0);
    return (!scene->is_3d || !h5_exists(canvas->file, echo.paths[0]) || draw_plan(scene, &echo, &lowest, error)) &&
           (canvas->count == canvas->detail.count || !h5_exists(canvas->file, rain.paths[0]) ||
            draw_plan(scene, &rain, NULL, error));
}

bool draw_weather(Canvas *canvas, Error *error) {
    Scene scene;
    Topic topics[MAX_TOPICS];
    const int count = open_scene(canvas, &scene, error) ? list_topics(canvas, topics, error) : -1;
    for (int k = 0; k < count && canvas->count < canvas->detail.count; k++) {
        Focus focus;
        if (!h5_exists(canvas->file, topics[k].paths[0])) continue;
        if (!find_focus(&scene, &topics[k], &focus, error)) return false;
        const bool is_seen = focus.size > 0;
        const Pick level = only(focus.level);
        if ((is_seen && !draw_section(&scene, &topics[k], focus, error)) || (k == 0 && !draw_rain(&scene, error)) ||
            (k > 0 && is_seen && scene.is_3d && canvas->count < canvas->detail.count &&
             !draw_plan(&scene, &topics[k], &level, error)))
            return false;
    }
    return count >= 0;
}
