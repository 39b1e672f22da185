import pytest

from keras_stylecap.data.folders import photos_in


@pytest.fixture
def folder(tmp_path):
    for name in ("folder.jpg", ".thumbnails"):
        (tmp_path / name).mkdir()
    names = "b.JPG a.png a.jpg ._a.png .DS_Store notes.txt folder.jpg/c.heic .thumbnails/d.jpg"
    for name in names.split():
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    return tmp_path


def test_a_folder_lists_its_photos_only(folder):
    direct = [str(folder / name) for name in ("a.jpg", "a.png", "b.JPG")]
    assert list(photos_in(str(folder))) == direct
    assert list(photos_in(str(folder), True)) == [*direct, str(folder / "folder.jpg/c.heic")]
