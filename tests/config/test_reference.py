from pathlib import Path

from tf_i2i.config.reference import reference


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "configuration.md"
    assert page.read_text(encoding="utf-8") == reference()


def test_every_key_is_explained():
    assert "|  |\n" not in reference()
