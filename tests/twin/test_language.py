import pytest

from fuzz import language


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_generated_scripts_do_what_they_do_on_debian(shell):
    assert list(language.differences(range(300), shell)) == []
