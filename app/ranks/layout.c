#include "app/ranks/layout.h"

#include "solvers/io/text/text.h"

Label describe_ranks(const RankLayout *layout) {
    Label label = {""};
    text_append(label.text, sizeof label.text, "%d ranks", layout->ranks);
    if (layout->gpus > 0)
        text_append(label.text, sizeof label.text, " on %d GPU%s", layout->gpus, layout->gpus == 1 ? "" : "s");
    if (layout->nodes > 1)
        text_append(label.text, sizeof label.text, " %s %d nodes", layout->gpus > 0 ? "in" : "on", layout->nodes);
    return label;
}
