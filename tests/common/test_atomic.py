import pytest

from deap_common.files import write_atomic


def test_a_failure_names_the_file_that_was_asked_for(tmp_path):
    target = tmp_path / "absent" / "best.cge"
    with pytest.raises(FileNotFoundError) as failure:
        write_atomic(target, "text")
    assert failure.value.filename == str(target)
