"""A shipped study whose published figure needs no GPU."""

from harness import ROOT, assessed, deckhand, long


@long
def test_fans_plain_loop_is_reproduced_on_any_machine(tmp_path):
    deckhand("reproduce", "fan-sum", "--quick", "-o", tmp_path / "out", "--backend=cpu", cwd=ROOT)
    study, figures = assessed(tmp_path)
    assert (figures["sum by CPU loop"]["ours"], figures["sum by CPU loop"]["match"]) == (33554432, "exactly")
    assert figures["sum by tree, atomic"]["ours"] is None
    assert [trend["verdict"] for trend in study["trends"][:2]] == ["reproduced", "not measured"]
