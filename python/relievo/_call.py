"""Converts keyword arguments to options, and tracks the calls that are running."""

import atexit
import difflib
import functools
import json
import numbers
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from relievo import _core
from relievo._validation import check_flag, check_list, check_path, check_type, encode_text
from relievo.errors import ArgumentError, ArgumentTypeError, ProcessingError
from relievo.options import ResourceOptions
from relievo.progress import Progress, ProgressEvent, log_event, open_progress

EXIT_TIMEOUT_S = 10

running_calls: set[_core.Call] = set()
call_finished = threading.Condition()


@functools.cache
def get_option_types(set_name: str) -> dict[str, str]:
    return {name.replace("-", "_"): type_ for name, type_, *_ in _core.list_options(set_name)}


def format_number(name: str, value: object, number_type: type = numbers.Real) -> str:
    if isinstance(value, bool) or not isinstance(value, number_type):
        expected_text = "an integer" if number_type is numbers.Integral else "a number"
        raise ArgumentTypeError(f"{name} must be {expected_text}, not {type(value).__name__}")
    number: Any = value
    return repr(int(number) if isinstance(number, numbers.Integral) else float(number))


def format_option(name: str, option_type: str, value: Any) -> str:
    """Returns the text that the command line would take."""
    if option_type == "flag":
        return str(check_flag(name, value))
    if option_type == "path":
        return str(check_path(name, value))
    if option_type == "integer":
        return format_number(name, value, numbers.Integral)
    if option_type in ("choice", "text") or (isinstance(value, str) and option_type != "number"):
        return check_type(name, value, str)
    if option_type == "choice_list":
        return ",".join(check_type(name, element, str) for element in check_list(name, value))
    if option_type.endswith("number_list"):
        return ",".join(format_number(name, element) for element in check_list(name, value))
    if option_type == "number_map" and isinstance(value, Mapping):
        return ",".join(f"{key}={format_number(name, number)}" for key, number in value.items())
    return format_number(name, value)


def encode_options(set_name: str, options: Mapping[str, object]) -> list[tuple[str, bytes]]:
    option_types = get_option_types(set_name)
    values = []
    for name, value in options.items():
        if name not in option_types:
            similar_names = difflib.get_close_matches(name, option_types, n=1)
            hint = f"; did you mean '{similar_names[0]}'?" if similar_names else ""
            raise ArgumentTypeError(f"unexpected keyword argument '{name}'{hint}")
        if value is None:
            continue
        text = format_option(name, option_types[name], value)
        if text or isinstance(value, str):
            values.append((name.replace("_", "-"), encode_text(name, text)))
    return values


@contextmanager
def open_call(
    options: Mapping[str, object] | None = None,
    option_set: type = ResourceOptions,
    progress: Progress = None,
) -> Iterator[_core.Call]:
    """Yields the first argument of a `_core` function."""
    values = encode_options(option_set.__name__, options or {})
    with open_progress(progress) as callback:

        def handle_event(line: str) -> None:
            event = ProgressEvent(**json.loads(line))
            log_event(event)
            if callback is not None:
                callback(event)

        try:
            call = _core.create_call(option_set.__name__, values, handle_event)
        except ProcessingError as error:
            message = re.sub(r"--([a-z][a-z-]*)", lambda m: m[1].replace("-", "_"), str(error))
            raise ArgumentError(message) from None
        running_calls.add(call)
        try:
            yield call
        finally:
            with call_finished:
                running_calls.discard(call)
                call_finished.notify_all()


@atexit.register
def cancel_running_calls() -> None:
    """Stops the calls of daemon threads, which would crash while the process unloads the module."""
    with call_finished:
        for call in running_calls.copy():
            call.cancel()
        call_finished.wait_for(lambda: not running_calls, EXIT_TIMEOUT_S)


def forget_parent_calls() -> None:
    global call_finished
    call_finished = threading.Condition()
    running_calls.clear()


os.register_at_fork(after_in_child=forget_parent_calls)
