import pytest

from raysearch import UsageError
from raysearch.data import read_dataset

CLEAN = "path,label,group\nin/café.jpg,real,a\nin/b c.jpg,fake,a\n"


def read(folder, content):
    (folder / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(folder / "m.csv").samples


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("path,label,group", '"Path","LABEL","Group"'),
        CLEAN.replace("real", "0").replace("fake", "1.0"),
        CLEAN.replace("real", "Original").replace("fake", "FORGED"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My files,,\n\n" + CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
    ],
)
def test_a_spreadsheets_manifest_reads_as_a_clean_one(tmp_path, saved):
    clean = read(tmp_path, CLEAN)
    assert [(s.path, s.label) for s in clean] == [
        (f"{tmp_path}/in/café.jpg", 0),
        (f"{tmp_path}/in/b c.jpg", 1),
    ]
    assert read(tmp_path, saved) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header"),
        ("file,class\na.jpg,1\n", "begins with 'file,class'"),
        ("path,label\na.jpg,real\nb.jpg,TRUE\n", "line 3: the label 'TRUE'"),
        ("path,label\na.jpg\n", "line 2: the label ''"),
        ("path,label\n,real\n", "line 2: the path is empty"),
        ("path,label,split\na.jpg,real,tset\n", "the split 'tset'"),
        ("path,label,gruop\na.jpg,real,x\n", "Did you mean 'group'"),
        ("path,label,label\na.jpg,real,fake\n", "two columns named label"),
        ("path,label\nreal/a.jpg,1\nfake/b.jpg,0\n", "1 means fake"),
    ],
)
def test_a_faulty_manifest_names_the_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content)
