import html
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import pdprof
from tests.plain import one_hot, r_table

NAME = '<script>document.title="x"</script> & a_very_long_name_without_any_spaces_at_all'
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S)).split())


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    rng = np.random.default_rng(0)
    df = pd.DataFrame({NAME: rng.normal(size=400), "kind": rng.choice(["<i>a</i>", "b"], 400)})
    df = df.assign(near=df[NAME] + rng.normal(size=400) / 3).set_axis([f"customer {n}" for n in range(400)])

    def model(d):
        return 3 * d[NAME] + d.near * (d.kind == "b") * 2

    df["y"] = model(df) + rng.normal(size=400)
    path = tmp_path_factory.mktemp("report") / "report.html"
    page = df.explain.report(model, path, target="y", title="Żółć <b>")
    return page, path, 1 - ((df.y - model(df)) ** 2).mean() / df.y.var(ddof=0)


def test_the_page_states_the_findings(made):
    page, path, r2 = made
    assert path.read_text(encoding="utf-8") == page.html
    text = text_of(page.html)
    assert f"accounts for {r2:.1%} of the variance" in text
    assert page.tables["validation"].estimate["model", "d2"] == pytest.approx(r2)
    assert f"The predictions move most with {NAME}," in text
    assert re.search(r"Share \(H²\) (near × kind|kind × near)", text)
    headings = ["Findings", "Validation", "Calibration", "Importance", "Effects", "Profiles", "Regions"]
    assert re.findall(r"<h2>(\w+)</h2>", page.html)[:7] == headings
    assert set(page.tables["regions"].xs("near", level="variable").share.round(1)) == {0.5}


def test_the_page_holds_no_markup_rows_or_links_of_the_users(made):
    page = made[0]
    assert not re.search("<script|<i>|<b></|customer|https?:", page.html)
    assert set(re.findall(r'(?:src|href)="(\w+):', page.html)) == {"data"}
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', page._repr_html_())[1]) == page.html


@pytest.mark.skipif(BROWSER is None, reason="no Chromium is installed")
@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_fits_a_phone_and_a_desk_in_chromium(made, tmp_path, width):
    # The page allows no scripts, so a host page measures it through a frame.
    (tmp_path / "host.html").write_text(
        f"""<meta charset="utf-8"><iframe width="{width}" srcdoc="{html.escape(made[0].html)}"></iframe><pre></pre>
        <script>onload = () => {{
          const page = frames[0].document, root = page.documentElement;
          document.querySelector("pre").textContent = [
            page.title, [...page.images].filter(image => image.naturalWidth).length, page.scripts.length,
            root.scrollWidth - root.clientWidth,
          ].join("|");
        }}</script>""",
        encoding="utf-8",
    )
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]  # fmt: skip
    shown = subprocess.run(
        [BROWSER, *flags, (tmp_path / "host.html").as_uri()], capture_output=True, encoding="utf-8", timeout=90
    ).stdout
    assert html.unescape(re.search("<pre>(.*)</pre>", shown)[1]) == f"Żółć <b>|{made[0].html.count('<img')}|0|0"


def test_three_classes_with_gaps():
    penguins = r_table("palmerpenguins", "penguins")
    inputs = penguins.drop(columns=["rownames", "species", "year"])
    model = one_hot(inputs, LogisticRegression(), scale=True).fit(inputs, penguins.species)
    text = text_of(penguins.explain.report(model, target="species", top=1).html)
    assert "The loss is the log loss" in text
    assert "Gentoo" in text
    assert "No pair of the inputs examined interacts on the link scale" in text


def test_a_recorded_response_is_scored_and_warnings_reach_the_reader(frame):
    fit = smf.ols("z ~ x + code", frame.assign(code=frame["count"].astype(str) + ",5")).fit()
    with pytest.warns(pdprof.PdprofWarning, match="it is text"):
        text = text_of(fit.model.data.frame.explain.report(fit, top=1).html)
    assert f"accounts for {fit.rsquared:.1%} of the variance" in text
    assert "it is text" in text


def test_a_bad_path_is_refused_before_any_work(frame, tmp_path):
    with pytest.raises(ValueError, match="folder that exists"):
        frame.explain.report(lambda d: 1 / 0, tmp_path / "no" / "report.html")


def test_a_missing_fit_is_explained(frame):
    X, yes = frame[["x"]], frame.z > 0
    model = LinearSVC().fit(X, yes)
    assert "gives no probabilities" in X.explain.report(model, target=yes, scale="link").html
    assert "target=" in X.explain.report(model, scale="link").html


def test_the_cost_of_a_page_is_bounded(frame):
    lengths = []
    frame[["x", "z"]].explain.report(lambda d: lengths.append(len(d)) or d.x + d.z, top=1)
    curves, interactions = 240 * (16 + 16 + 2 * 16), 3 * 240**2
    assert sum(lengths) < 1.1 * (curves + interactions)
