import concurrent.futures

import e2b
import pytest
from support import Interpreter, eventually


@pytest.fixture(scope="module")
def interpreter():
    box = Interpreter.create(envs={"FROM_CREATE": "create"})
    yield box
    box.kill()


def result_of(interpreter, code, **options):
    execution = interpreter.run_code(code, **options)
    assert execution.error is None, execution.error
    return execution.results[-1]


def test_calls_share_state_and_find_a_package_that_pip_has_just_installed(interpreter):
    assert interpreter.run_code("x = 41; print('é'); 1 / 0").error.name == "ZeroDivisionError"
    interpreter.files.write("~/.local/lib/python3.11/site-packages/newpkg.py", "one = 1")
    assert result_of(interpreter, "import newpkg; x + newpkg.one").text == "42"


def test_a_tables_data_is_exact(interpreter):
    columns = (
        r"{'a': [3.2e-15], 'b': [pandas.Timestamp('2030-01-02 09:00', tz='Asia/Tokyo')], 'c': [b'a\xff'], 'd': [None]}"
    )
    assert result_of(interpreter, f"import pandas; pandas.DataFrame({columns})").data == {
        "a": [3.2e-15],
        "b": ["2030-01-02T09:00:00+09:00"],
        "c": ["a\\xff"],
        "d": [None],
    }


def test_a_chart_has_its_data_and_a_saved_image_is_a_result(interpreter):
    code = """
import datetime, matplotlib.pyplot as plt
figure, (line, dots, bars, pie, box) = plt.subplots(1, 5)
figure.suptitle("All")
line.plot([datetime.date(2030, 1, 2), datetime.date(2030, 1, 3)], [1, 2], label="rise"); line.set_ylabel("Mass (kg)")
dots.scatter([1], [2]); bars.barh(["a", "b"], [3, 4]); pie.pie([1, 3], labels=["x", "y"])
box.boxplot([[1, 2, 3, 4, 50]], tick_labels=["only"])
plt.show()
"""
    result = result_of(interpreter, code)
    line, dots, bars, pie, box = result.chart.elements
    assert result.png and result.chart.title == "All"
    assert (line.x_scale, line.y_unit, line.elements[0].label) == ("datetime", "kg", "rise")
    assert line.elements[0].points[0] == ("2030-01-02T00:00:00+00:00", 1)
    assert (dots.type, dots.elements[0].points) == ("scatter", [(1, 2)])
    assert [(each.label, each.value) for each in bars.elements] == [("a", 3), ("b", 4)]
    assert [(each.label, round(each.angle)) for each in pie.elements] == [("x", 90), ("y", 270)]
    assert list(vars(box.elements[0]).values()) == ["only", 1, 2, 3, 4, 4, [50]]
    assert result_of(interpreter, "from PIL import Image; Image.new('RGB', (2, 2)).save('a.png')").png


@pytest.mark.parametrize(
    ("language", "remember", "show", "fail", "forever"),
    [
        ("bash", "kept=4; cd /tmp", 'echo "$kept$PWD $FROM_CREATE $CALL"', "(exit 3)", ["while :; do sleep 1; done"]),
        (
            "javascript",
            "const kept = await Promise.resolve(4); process.chdir('/tmp')",
            "console.log(`${kept}${process.cwd()} ${process.env.FROM_CREATE} ${process.env.CALL ?? ''}`)",
            "throw new Error(3)",
            ["while (true);", "await new Promise(() => {})"],
        ),
    ],
)
def test_other_languages_keep_their_state_through_errors_and_timeouts(
    interpreter, language, remember, show, fail, forever
):
    def printed(**options):
        return "".join(interpreter.run_code(show, language=language, **options).logs.stdout)

    assert interpreter.run_code(remember, language=language).error is None
    assert printed(envs={"CALL": "a 'b"}) == "4/tmp create a 'b\n"
    assert interpreter.run_code(fail, language=language).error.value == "3"
    for code in forever:
        with pytest.raises(e2b.TimeoutException):
            interpreter.run_code(code, language=language, timeout=0.5)
        assert printed() == "4/tmp create \n"


def test_contexts_are_apart_and_can_be_restarted_and_removed(interpreter):
    context = interpreter.create_code_context(cwd="/tmp", language="js")
    assert result_of(interpreter, "let y = [process.cwd()]; y", context=context).text == "[ '/tmp' ]"
    assert "javascript" in [each.language for each in interpreter.list_code_contexts() if each.id == context.id]
    interpreter.restart_code_context(context)
    assert interpreter.run_code("y", context=context).error.name == "ReferenceError"
    interpreter.remove_code_context(context)
    assert context.id not in [each.id for each in interpreter.list_code_contexts()]


def test_code_that_is_running_when_its_sandbox_is_killed_fails_as_that(interpreter):
    heard = []
    with concurrent.futures.ThreadPoolExecutor() as threads:
        code = "import time; print(flush=True); time.sleep(600)"
        running = threads.submit(interpreter.run_code, code, on_stdout=heard.append)
        eventually("the code", lambda: heard)
        interpreter.kill()
        with pytest.raises(e2b.TimeoutException, match="sandbox was killed"):
            running.result()
