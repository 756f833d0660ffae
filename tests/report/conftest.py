import html
import json
import os
import re
import shutil
import subprocess

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --allow-file-access-from-files"
)
# A page allows no script of its own, so another page holds it in a frame and measures it.
MEASURING_PAGE = """<pre></pre><iframe src="{page}" style="width: {width}px; height: 800px" onload="
  const page = this.contentDocument;
  document.querySelector('pre').textContent = JSON.stringify({{
    text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    tags: [...page.querySelectorAll('*')].map(each => each.localName),
    images: [...page.images].map(each => [each.naturalWidth, each.alt, each.src.slice(0, 5)]),
  }})"></iframe>"""


@pytest.fixture
def browse(tmp_path):
    """Opens a page in headless Chromium at some width, and gives what it shows."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []

    def shown(page, width):
        (host := tmp_path / "host.html").write_text(MEASURING_PAGE.format(page=page.as_uri(), width=width))
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        command = [chromium, *FLAGS.split(), *as_root, profile, "--dump-dom", host.as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))

    return shown
