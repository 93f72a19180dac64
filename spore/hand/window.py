"""Show pictures in a live window. It uses tkinter, because headless OpenCV has no windows."""

from typing import Self

import cv2
import numpy as np

from spore.hand.boxes import downscale

_NO_TKINTER = (
    "a window needs tkinter, which this Python lacks: install python3-tk (Debian, Ubuntu), "
    "python3-tkinter (Fedora) or python-tk (Homebrew)"
)


class Window:
    """A window for BGR pictures, to be used in a `with` block. Escape, Q and its close button end it.

    Parameters
    ----------
    title : str
        Shown in its title bar.

    Raises
    ------
    OSError
        If there is no display, or this Python lacks tkinter.
    """

    def __init__(self, title: str = "spore") -> None:
        try:
            import tkinter
        except ImportError as error:
            raise OSError(_NO_TKINTER) from error
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise OSError(f"cannot open a window: {error}") from error
        self._is_open = True
        self._image = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._image, borderwidth=0).pack()
        self._root.title(title)
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        for key in ("<Escape>", "q"):
            self._root.bind(key, lambda _: self.close())

    def show(self, picture: np.ndarray) -> bool:
        """Show a picture, reduced to fit the screen.

        Parameters
        ----------
        picture : (height, width, 3) uint8 array
            In BGR order.

        Returns
        -------
        is_open : bool
            False once the window has been closed.
        """
        if self._is_open:
            height, width = picture.shape[:2]
            room = 0.9 * min(self._root.winfo_screenwidth() / width, self._root.winfo_screenheight() / height)
            picture = downscale(picture, None, room * max(width, height))[0]
            data = cv2.imencode(".ppm", picture)[1].tobytes()
            self._image.configure(data=data, width=picture.shape[1], height=picture.shape[0])
            self._root.update()
        return self._is_open

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._root.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
