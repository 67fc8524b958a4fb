# SPDX-License-Identifier: GPL-2.0-only
"""`make install` from a fresh clone, and programs that are built when that clone has gone."""

import os
import re
import shutil
import subprocess

from machine import BUILD, TOP

CALADAN_PROGRAM = """
#include <caladan.h>
int main(void)
{
    struct caladan_area *area;

    return caladan_open("area", CALADAN_CREATE, 64 << 20, &area) || caladan_close(area);
}
"""


def test_a_clone_installs_all_that_outside_programs_need(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    subprocess.run(["git", "clone", "-q", TOP.as_uri(), clone], check=True)
    (clone / "build").mkdir()
    (clone / "build/deps").symlink_to(BUILD / "deps")  # spares the downloads
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "install", f"PREFIX={prefix}", "KDIR="],
                   cwd=clone, check=True, env=os.environ | {"MAKEFLAGS": ""})
    shutil.rmtree(clone)

    ticker = re.search(r"```c\n(.*?)```", (TOP / "Documentation/inmates.md").read_text(), re.S)
    (tmp_path / "ticker.c").write_text(ticker[1])
    (tmp_path / "area.c").write_text(CALADAN_PROGRAM)
    script = f"""
        gcc -Wall -Werror -o ticker ticker.c $(pkg-config --cflags --libs cloister-inmate)
        gcc -Wall -Werror -o make-area area.c $(pkg-config --cflags --libs caladan)
        ./make-area; test -s area
        {prefix}/bin/cloister cell check {prefix}/share/cloister/configs/store.dts
        grep -q 'ExecStart={prefix}/lib/cloister/cells' {prefix}/lib/systemd/system/cloister.service
        """
    subprocess.run(["sh", "-ec", script], check=True, cwd=tmp_path,
                   env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
