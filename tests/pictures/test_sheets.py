import numpy as np
from PIL import ImageColor

from steerable_search import SearchRequest
from steerable_search.pictures import sweep_sheet
from steerable_search.pictures.sheets import MARGIN, MET, UNMET, Tile, contact_sheet


def pixels_of(color, image):
    return (np.asarray(image) == ImageColor.getrgb(color)).all(axis=2).sum()


def titled(title):
    return np.asarray(contact_sheet(title, "", Tile("", None, {}), [("", "", [])]))


def test_hits_are_marked_by_whether_they_meet_the_term_even_without_photos(wardrobe):
    request = SearchRequest("P2-red-M", toward="color=blue")
    plain, steered = (
        sweep_sheet(wardrobe, wardrobe.sweep(request, strengths=[strength])) for strength in (0, 2)
    )
    assert pixels_of(UNMET, plain) > pixels_of(UNMET, steered) == 0
    assert 0 < pixels_of(MET, plain) < pixels_of(MET, steered)


def test_a_sweep_without_hits_is_drawn(wardrobe):
    sweep = wardrobe.sweep(SearchRequest("P2-red-M", toward="color=blue", where="price<0"))
    assert {row.share for row in sweep.rows} == {0}
    assert pixels_of(MET, sweep_sheet(wardrobe, sweep)) == 0


def test_letters_that_the_font_lacks_are_replaced():
    assert (titled("crème\nbrûlée 赤") == titled("creme brulee ?")).all()
    assert (titled("creme") != titled("brulee")).any()


def test_a_long_text_is_cut_at_the_margin():
    sheet = titled("W" * 1_000_000)
    assert (sheet[:, -MARGIN + 1 :] == 255).all()
    assert (sheet[:, -4 * MARGIN :] != 255).any()
