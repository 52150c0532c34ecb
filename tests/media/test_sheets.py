from numpy.testing import assert_array_equal

from tf_i2i.media import contact_sheet


def test_mixed_sizes_line_up_in_columns(noise):
    small, wide, tall = noise(2, 3, 3), noise(5, 9, 3), noise(7, 1, 3)
    sheet = contact_sheet([[small, tall], [wide]])
    assert sheet.shape == (4 + 7 + 4 + 5 + 4, 4 + 9 + 4 + 1 + 4, 3)
    assert_array_equal(sheet[4:6, 4:7], small)
    assert_array_equal(sheet[4:11, 17:18], tall)
    assert_array_equal(sheet[15:20, 4:13], wide)


def test_labels_go_above_and_cover_nothing(ramp):
    sheet = contact_sheet([[ramp]], labels=["a label wider than its picture"])
    assert_array_equal(sheet[-28:-4, 4:44], ramp)
    assert sheet[:-28, 60:].min() < 100
