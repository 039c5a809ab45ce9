"""Fills in a workbook in LibreOffice as a person would, and saves it. Needs Debian's python3-uno.

/usr/bin/python3 benchmarks/libreoffice.py FILE ENTRIES

ENTRIES is JSON: by document, what to type into which column. Other documents' rows are deleted.
"""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException


def named(**values):
    return [PropertyValue(Name=name, Value=value) for name, value in values.items()]


@contextmanager
def libreoffice():
    """Gives a way to make its services."""
    pipe = f"pipe,name={uuid.uuid4().hex};urp;"
    with tempfile.TemporaryDirectory() as profile:
        own = f"-env:UserInstallation={Path(profile).as_uri()}"
        process = subprocess.Popen(["soffice", "--headless", own, f"--accept={pipe}"])
        services = uno.getComponentContext().ServiceManager
        resolver = services.createInstance("com.sun.star.bridge.UnoUrlResolver")
        for _ in range(240):
            try:
                context = resolver.resolve(f"uno:{pipe}StarOffice.ComponentContext")
                break
            except NoConnectException:
                time.sleep(0.25)
        else:
            process.terminate()
            sys.exit("LibreOffice did not start")

        def make(name):
            return context.ServiceManager.createInstanceWithContext(f"com.sun.star.{name}", context)

        try:
            yield make
        finally:
            make("frame.Desktop").terminate()
            process.wait(30)


def main():
    address, entries = Path(sys.argv[1]).absolute().as_uri(), json.loads(sys.argv[2])
    with libreoffice() as make:
        book = make("frame.Desktop").loadComponentFromURL(address, "_blank", 0, [])
        sheet, view, keys = book.Sheets[0], book.CurrentController, make("frame.DispatchHelper")
        used = sheet.createCursor()
        used.gotoEndOfUsedArea(True)
        header, *rows = used.DataArray
        for number, (document, *_) in reversed(list(enumerate(rows, 1))):
            for column, text in entries.get(document, {}).items():
                view.select(sheet.getCellByPosition(header.index(column), number))
                keys.executeDispatch(view.Frame, ".uno:EnterString", "", 0, named(StringName=text))
            if document not in entries:
                sheet.Rows.removeByIndex(number, 1)
        view.select(sheet.getCellByPosition(0, 1))
        keys.executeDispatch(view.Frame, ".uno:SortDescending", "", 0, [])
        sheet.Rows[1].IsVisible = False
        book.storeToURL(address, named(FilterName="Calc MS Excel 2007 XML"))
        book.close(True)


if __name__ == "__main__":
    main()
