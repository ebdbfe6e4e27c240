"""Answers that the test cluster does not give, from an imitation of WebHDFS."""

import json
import os

import pytest

from support.aws import Answer, Imitation
from support.hdfs import write_site

CHALLENGE = Answer(status=401, headers={"WWW-Authenticate": "Negotiate"})
QUOTE = {"exception": "SecurityException", "message": "Refused /webhdfs/v1/w?op=OPEN&delegation=hunter2"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        pytest.param(CHALLENGE, "kinit", id="no Kerberos ticket"),
        pytest.param(Answer(json.dumps({"RemoteException": QUOTE}), 403), "Refused", id="a quoted token"),
        pytest.param(Answer("<html/>", 404), "not as WebHDFS does", id="a web server's 404"),
    ],
)
def test_a_refusal_gets_one_line_with_no_secret(tarn, answer, words):
    with Imitation(lambda _: answer) as server:
        address = server.url.removeprefix("http://")
        settings = {"dfs.nameservices": "lake", "dfs.namenode.http-address.lake": address}
        write_site(tarn.folder / "hdfs-site.xml", settings)
        variables = {
            "HADOOP_CONF_DIR": str(tarn.folder),
            "KRB5_CONFIG": os.devnull,
            "KRB5CCNAME": f"FILE:{tarn.folder}/absent",
            "KRB5_CLIENT_KTNAME": f"FILE:{tarn.folder}/absent",
        }
        line = tarn.fails("scan", "d.t", "--warehouse", "hdfs://lake/w", env={**os.environ, **variables})
    assert words in line and "hunter2" not in line
