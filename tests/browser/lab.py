"""Driving a real JupyterLab in Chromium, for the browser tests and benchmarks."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FLAGS += ["--disable-quic", "--disable-gpu", "--autoplay-policy=no-user-gesture-required"]
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


def chromium():
    names = (
        os.environ.get("DATAVIZ_CHROMIUM", ""),
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def running(folder, program=(sys.executable, "-m", "jupyterlab")):
    """Start a server on loopback and a browser, and yield a Lab."""
    folder, token = Path(folder), secrets.token_hex(16)
    for name, values in SETTINGS.items():
        path = folder / ".settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    homes = {"JUPYTERLAB_SETTINGS_DIR": ".settings", "JUPYTERLAB_WORKSPACES_DIR": ".workspaces"}
    homes |= {"JUPYTER_RUNTIME_DIR": ".runtime", "JUPYTER_CONFIG_DIR": ".config"}
    env = os.environ | {name: str(folder / home) for name, home in homes.items()}
    command = [
        *program,
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
    ]
    command += [f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"]
    with (folder / ".log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        info, deadline = folder / ".runtime" / f"jpserver-{server.pid}.json", time.time() + 90
        while "is running at" not in (folder / ".log").read_text():
            assert time.time() < deadline and server.poll() is None, (folder / ".log").read_text()
            time.sleep(0.1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium(), args=FLAGS)
            route = (
                "lab/workspaces/{0}/tree/{0}.ipynb"
                if "notebook" not in program
                else "notebooks/{0}.ipynb"
            )
            yield Lab(
                folder, browser, json.loads(info.read_text())["url"] + route + f"?token={token}"
            )
            browser.close()
    finally:
        server.terminate()
        server.wait(30)


class Lab:
    def __init__(self, folder, browser, url):
        self.folder, self.browser, self.url = folder, browser, url

    def open(self, *cells, dark=False, density=1, size=(1180, 1100)):
        """Open a new notebook with these cells. At the default size its outputs are 1,000 px wide."""
        name = secrets.token_hex(4)
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        theme = self.folder / ".settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings"
        theme.write_text(json.dumps({"theme": f"JupyterLab {'Dark' if dark else 'Light'}"}))
        page = self.browser.new_page(
            viewport={"width": size[0], "height": size[1]}, device_scale_factor=density
        )
        page.set_default_timeout(60_000)
        return Notebook(page, self.url.format(name), self.folder / f"{name}.ipynb")


class Notebook:
    PANEL = "jupyterapp.shell.currentWidget"

    def __init__(self, page, url, path):
        self.page, self.path, self.errors = page, path, []
        page.goto(url)
        page.wait_for_function(
            f"window.jupyterapp && {self.PANEL}?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.on("pageerror", lambda error: self.errors.append(str(error.stack)))
        page.on(
            "console",
            lambda m: m.type == "error" and self.errors.append(f"{m.text} {m.location['url']}"),
        )
        self.surface = page.locator(".dv-surface:visible").first

    def run(self, cell=0):
        self.page.evaluate(f"{self.PANEL}.content.activeCellIndex = {cell}")
        self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-cell') }")
        return self

    def value(self, expression):
        """Evaluate an expression in the kernel, through JSON."""
        wrapped = f"__import__('json').dumps({expression}).encode().hex()"
        reply = self.page.evaluate(
            f"async (x) => (await {self.PANEL}.sessionContext.session.kernel.requestExecute("
            "{code: '', silent: true, user_expressions: {x}}).done).content.user_expressions.x",
            wrapped,
        )
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def settle(self):
        """Wait until the picture is sharp and has stopped changing."""
        serial = None
        while serial != (serial := self.surface.get_attribute("data-serial")) or not serial:
            self.page.wait_for_timeout(300)
        self.surface.and_(self.page.locator("[data-lossless=true]")).wait_for()
        return self

    def pixels(self):
        return self.settle().surface.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    def span(self):
        return [float(x) for x in self.surface.get_attribute("data-span").split(",")]

    def at(self, region, across=0.5, up=0.5):
        """Return the page coordinates of a place in a region."""
        self.surface.locator("canvas").scroll_into_view_if_needed()
        left, top, right, bottom = self.surface.evaluate(
            "(root, name) => root.regions[name].box", region
        )
        box = self.surface.locator("canvas").bounding_box()
        x, y = left + across * (right - left), bottom - up * (bottom - top)
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=8)
        self.page.mouse.up()

    def tab(self, name):
        self.page.locator(".dv-app .lm-TabBar-tab", has_text=name).click()
        self.page.wait_for_timeout(200)
        return self if name == "Findings" else self.settle()

    def slider(self, label):
        row = self.page.locator(
            ".widget-slider:visible", has=self.page.get_by_text(label, exact=True)
        )
        return row.locator(".noUi-handle")

    def button(self, text):
        return self.page.locator(".dv-app button:visible", has_text=text).first

    def type(self, label, text):
        row = self.page.locator(
            ".widget-text:visible", has=self.page.get_by_text(label, exact=True)
        )
        row.locator("input").fill(str(text))
        row.locator("input").press("Enter")

    def shot(self, path):
        self.page.locator(".dv-app").first.screenshot(path=path)

    def close(self):
        self.page.evaluate(f"{self.PANEL}?.sessionContext.shutdown()")
        self.page.close()
