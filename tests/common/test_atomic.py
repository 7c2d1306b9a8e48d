import csv
import io

import pytest

from deap_age import grn
from deap_common.files import drafts, table_text, write_atomic


def test_a_failure_names_the_file_that_was_asked_for(tmp_path):
    target = tmp_path / "absent" / "best.cge"
    with pytest.raises(FileNotFoundError) as failure:
        write_atomic(target, "text")
    assert failure.value.filename == str(target)


def test_no_file_is_replaced_until_all_are_written(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(FileNotFoundError), drafts({tmp_path / "a": "new", tmp_path / "absent" / "b": ""}):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("delimiter", ",\t")
def test_names_stay_text_in_a_table(delimiter):
    cells = ["=1+1", "+A", "@B", "-C", " =D", '"E', "F\tG,\n=H", "+", "-", -1.5]
    (read,) = csv.reader(io.StringIO(table_text([cells], delimiter)), delimiter=delimiter)
    assert read == ["'=1+1", "'+A", "'@B", "'-C", "' =D", '"E', "F\tG,\n=H", "+", "-", "-1.5"]


def test_a_genes_name_stays_text_among_the_edges():
    network = grn.GeneNetwork(["=cmd", '"q'], [0.1, 0.1], [1, 1], [grn.Link("=cmd", '"q', -1, 0.5, 2, 1)])
    assert grn.vote([network]).to_tsv().startswith('\'=cmd\t"""q"\t1.000000\t-\n')
