"""Each lesson in real JupyterLab: all of lesson 07, and the experiments of the others."""

import re
import shutil

import pytest
from jupyterlab_driver import (
    PICTURE,
    PLOT,
    TEXT,
    changes,
    click_at_the_end_of_the_slider,
    click_at_the_start_of_the_slider,
)
from readability import faults

from course_kit.translation import load_translator
from course_tools.classroom.course import find_lesson, read_notebook

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api", reason="needs the dev extra").expect

GREEN = "rgb(0, 158, 115)"
ORANGES = {"rgb(230, 159, 0)", "rgb(213, 94, 0)"}
# Makes the next run wait at its first report, so that the stop button comes in time.
PAUSE = """
def _pause():
    import time
    from course_kit.training import History

    def wait(*_):
        History.record = record
        print("Training waits", flush=True)
        time.sleep(600)

    record, History.record = History.record, wait
_pause()
"""


def is_given_code(cell):
    grading = cell.metadata.get("nbgrader", {})
    return cell.cell_type == "code" and not (grading.get("grade") or grading.get("solution"))


@pytest.fixture
def run_lesson(lab, kernel):
    """Run All. What is then on the page must be readable, and say whose code made it."""

    def run(number):
        # Drawing the prose, the exercises and their tests would take most of the time.
        cells = [
            cell for cell in read_notebook(find_lesson(number).student).cells if is_given_code(cell)
        ]
        notebook = lab.open(lab.write(number, cells), kernel)
        notebook.run_all()
        expect(lab.page.get_by_text("Made with the course's version of").first).to_be_visible()
        expect(lab.page.get_by_text("Made with your own")).to_have_count(0)
        expect(notebook.cell("lesson.score()")).to_contain_text("Score: 0 /")
        expect(lab.page.locator(".course-not-running:visible")).to_have_count(0)
        assert faults(lab.page) == []
        return notebook

    return run


def assert_rerun_stops_at_one_press(notebook, source, several_runs=True):
    """Only a run from the same weights is reused, so this shows too that it starts afresh."""
    notebook.execute(PAUSE)
    output = notebook.run(source)
    expect(output).to_contain_text("Training waits")
    notebook.press_stop()
    expect(output).to_contain_text("Incomplete: the cell that starts")
    notebook.wait_until_idle()
    text = output.inner_text()
    assert text.count("Reusing a finished run") == text.count("Stopped at step") == 1
    assert ("so the comparison is incomplete" in text) == several_runs
    assert "already been trained" not in text and "Traceback" not in text


def assert_figures_survive(lab, notebook, *cells):
    """In a copy of the saved notebook, which gets a new kernel."""
    notebook.save()
    path = lab.root / lab.page.evaluate(f"{notebook.PANEL}.context.path")
    notebook = lab.open(shutil.copy(path, path.with_stem("copy")))
    for text in cells:
        # A saved figure may open as a picture, which comes to life under the pointer.
        cell = notebook.cell(text)
        expect(cell.locator("img.plot-img:visible, .gtitle:visible").first).to_be_visible()
        cell.locator("img.plot-img").first.dispatch_event("mouseenter")
        expect(cell.locator(".js-plotly-plot .gtitle").first).to_be_visible()
    expect(cell.get_by_text("These controls are not running")).to_be_visible()


def test_the_similarity_playground(run_lesson):
    notebook = run_lesson("00")
    playground = notebook.cell("similarity_playground(")
    pieces, cosines = playground.locator("ol:visible"), playground.locator(PLOT)
    changes(cosines, PICTURE, lambda: click_at_the_start_of_the_slider(cosines))

    notebook.save_and_reopen(new_kernel=False)
    text, update = playground.locator("textarea"), playground.get_by_role("button", name="Update")
    text.fill("Ein <b>Hund</b>\n\nA dog for $1 or $2\n狗\n")
    update.click()
    expect(pieces).to_contain_text("<0xE7>")
    expect(playground).to_contain_text("The model does not know this script")
    expect(cosines).to_contain_text("Ein <b>Hund</b>")
    text.fill("One line")
    update.click()
    expect(playground).to_contain_text("Type 3 to 12 sentences")
    expect(cosines).to_have_count(0)


def test_the_filter_and_word_link_playgrounds(run_lesson):
    notebook = run_lesson("01")
    links = notebook.cell("word_link_playground(")
    plot = links.locator(PLOT)
    expect(plot).to_contain_text("Which word produced which?")
    changes(plot, PICTURE, lambda: links.locator(".noUi-handle").press("End"))
    changes(plot, TEXT, lambda: links.get_by_role("combobox").select_option(index=1))

    threshold = notebook.cell("threshold_playground(")
    title, handle = (
        threshold.locator(PLOT).first,
        threshold.locator(".noUi-handle"),
    )
    changes(title, TEXT, lambda: handle.press("End"))


def test_the_sentence_map(lab, run_lesson):
    notebook = run_lesson("02")
    plot = lab.page.locator(PLOT, has_text="lines join translations")
    plot.scroll_into_view_if_needed()
    place = "plot => plot.querySelector('.scatterlayer .point').getAttribute('transform')"
    changes(plot, place, lambda: click_at_the_start_of_the_slider(plot))

    notebook.cell("query = ").locator(".cm-line").first.click(click_count=3)
    lab.page.keyboard.insert_text('query = " "\n')
    expect(notebook.run("query = ")).to_contain_text("The query is empty")
    assert_rerun_stops_at_one_press(notebook, "history = train(", several_runs=False)


def test_the_alignment_playground(run_lesson):
    notebook = run_lesson("03")
    playground = notebook.cell("alignment_playground(")
    plot = playground.locator(PLOT)
    playground.get_by_role("combobox").select_option(label="lengths")
    expect(plot).to_contain_text("lengths: strict F1")
    playground.get_by_role("combobox").select_option(label="our LASER")
    expect(plot).to_contain_text("our LASER: strict F1")
    deletion, fee = playground.locator(".noUi-handle").all()
    changes(plot, TEXT, lambda: fee.press("End"))
    changes(plot, TEXT, lambda: deletion.press("Home"))
    playground.get_by_role("checkbox").uncheck()
    expect(plot).not_to_contain_text("chosen")


def test_the_masking_playground(run_lesson):
    notebook = run_lesson("04")
    playground = notebook.cell("masking_playground(")
    guesses, attention = (playground.locator(PLOT).nth(i) for i in (0, 1))
    words, (pair, encoder) = (
        playground.locator(".widget-toggle-button"),
        playground.get_by_role("combobox").all(),
    )
    masked = playground.locator(".widget-toggle-button.mod-active")
    masked.click()
    expect(playground).to_contain_text("Click a subword")
    words.last.click()
    expect(guesses).to_contain_text("“.” gets")
    changes(attention, PICTURE, words.first.click)
    changes(guesses, TEXT, lambda: pair.select_option(index=1))
    expect(masked).to_have_count(1)
    changes(guesses, TEXT, lambda: encoder.select_option(index=1))
    assert_rerun_stops_at_one_press(notebook, "for condition, tlm_share in")


def test_the_contrast_playground(run_lesson):
    notebook = run_lesson("05")
    playground = notebook.cell("contrast_playground(")
    plot = playground.locator(PLOT)
    for handle in playground.locator(".noUi-handle").all():
        changes(plot, TEXT, lambda handle=handle: handle.press("End"))
    playground.get_by_role("combobox").select_option(label="shipped XLCo")
    expect(plot).to_contain_text("shipped XLCo")
    assert_rerun_stops_at_one_press(notebook, "for condition, with_xlco in")


def test_the_grid_explorer(run_lesson):
    notebook = run_lesson("06")
    mistakes = notebook.cell("mistake_explorer(ours")
    expect(mistakes).to_contain_text("The test items have not been downloaded")
    answering = notebook.cell("qa_playground(answer_spans")
    context, question = answering.locator("textarea"), answering.get_by_label("Question")
    context.fill("<b>Anna</b> sings for $1.")
    context.blur()
    expect(answering.locator("span[dir=auto]:visible")).to_have_text("<b>Anna</b> sings for $1.")
    expect(answering.locator("mark:visible")).to_have_count(1)
    question.fill("Who? " * 100)
    question.press("Enter")
    expect(answering).to_contain_text("The question may have at most 300 characters")

    playground = notebook.cell("grid_explorer(")
    plot = playground.locator(PLOT)
    task, model, minus, language = playground.get_by_role("combobox").all()
    expect(plot).to_contain_text("mBERT, English: within 81.5, across 61.3")
    language.select_option(label="Swahili")
    expect(plot).to_contain_text("mBERT, Swahili: within 50.3")
    # Only the first playground is sure to come back: JupyterLab waits two seconds for the others,
    # and drawing the first may take that long.
    notebook.save_and_reopen(new_kernel=False)
    task.select_option(label="XQuAD")  # which has no Swahili
    expect(plot).to_contain_text("mBERT, English: within 84.5")
    model.select_option(label="InfoXLM")
    minus.select_option(label="XLM-R")
    expect(plot).to_contain_text("InfoXLM − XLM-R, English: within 0.9")
    assert_rerun_stops_at_one_press(notebook, "live_languages = [")


def test_answer_train_interrupt_and_reopen(lab):
    notebook = lab.open(lab.root / "notebooks" / "07_seq2seq" / "07_seq2seq.ipynb")
    notebook.run("lesson = Lesson(")

    notebook.replace_last_line("def shift(", "return [BOS] + ids, ids")
    notebook.run("def shift(")
    expect(notebook.run("lesson.test(shift)")).to_contain_text("would never learn to stop")
    notebook.replace_last_line("def shift(", "return [BOS] + ids, ids + [EOS]")
    notebook.run("def shift(")
    box = notebook.run("lesson.test(shift)").get_by_text("shift passes its tests")
    expect(box).to_have_css("border-left-color", GREEN)

    notebook.run_all()
    expect(notebook.cell("lesson.your_code(")).to_contain_text("Running on your own shift.")
    assert faults(lab.page) == []
    playground = notebook.cell("teacher_forcing_playground(")
    plot = playground.locator(PLOT)
    expect(plot).to_contain_text("Teacher forcing on")
    words = "plot => plot.querySelectorAll('.annotation').length"
    changes(plot, words, lambda: click_at_the_end_of_the_slider(plot))
    playground.get_by_role("checkbox").uncheck()
    expect(plot).to_contain_text("Teacher forcing off")
    assert_rerun_stops_at_one_press(notebook, "history = train(", several_runs=False)

    notebook.replace_last_line("def shift(", "return [BOS, *ids], [*ids, EOS]")
    notebook.run("def shift(")
    expect(playground).to_contain_text("Changed since its test")
    notebook.run("lesson.test(shift)")
    expect(playground).to_contain_text("Out of date: shift changed since")

    notebook.execute("recipe = recipe.longer(10_000)")  # long enough to watch, and to interrupt
    training = notebook.run("history = train(")
    expect(training).to_contain_text("s to go")
    curve = training.locator(".scatterlayer .js-line").first
    for _ in range(2):
        changes(curve, "line => line.getAttribute('d')", lambda: None)
    notebook.press_stop()
    expect(training).to_contain_text("The model keeps what it has learned")
    expect(training).to_contain_text("Made with your own shift")
    assert_figures_survive(lab, notebook, "LiveCurve(", "teacher_forcing_playground(")
    expect(notebook.run("history = train(")).to_contain_text("Run All Above Selected Cell")


def test_the_translation_playground(lab, run_lesson):
    notebook = run_lesson("08")
    playground = notebook.cell("translation_playground(")
    heatmap, tree = (playground.locator(PLOT).nth(i) for i in (0, 1))
    expect(tree).to_contain_text("the winner (blue)")
    translation = playground.locator("p:visible", has_text="Translation")

    playground.get_by_role("combobox").select_option(index=1)
    sentence = playground.get_by_label("German")
    sentence.fill("Wo wohnst du?")
    sentence.press("Enter")
    expect(translation).to_contain_text("Where do you live?")
    changes(heatmap, PICTURE, lambda: click_at_the_end_of_the_slider(heatmap))
    beam = playground.locator(".noUi-handle").first
    nodes = "plot => plot.querySelectorAll('.annotation').length"
    changes(tree, nodes, lambda: beam.press("ArrowRight"))

    sentence.fill("Hund " * 100)
    sentence.press("Enter")
    expect(playground).to_contain_text("at most 300 characters")
    sentence.fill("Wo wohnst du?")
    sentence.press("Enter")
    expect(translation).to_contain_text("Where do you live?")
    assert_rerun_stops_at_one_press(notebook, "history = train(", several_runs=False)
    assert_figures_survive(lab, notebook, "LiveCurve(", "translation_playground(")
    expect(translation).to_contain_text("Where do you live?")


def test_the_size_playground(lab, run_lesson):
    notebook = run_lesson("09")
    lines = lab.page.locator(PLOT, has_text="statistical + big LM").last.locator(".legend .js-line")
    colours = lines.evaluate_all("all => all.map(line => line.style.stroke)")
    assert len(set(colours)) == len(colours) == 3 and len(ORANGES.intersection(colours)) == 1
    playground = notebook.cell("size_playground(")
    table = playground.locator(".course-figures .jp-RenderedHTML")
    playground.locator(".noUi-handle").press("End")
    expect(table).to_contain_text("Trained on 1,200 words")
    sentence = playground.get_by_label("German")
    sentence.fill("Xaver")
    sentence.press("Enter")
    expect(table).to_contain_text("Xaver")  # copied, since it is unknown
    sentence.fill("Hund " * 100)
    sentence.press("Enter")
    expect(playground).to_contain_text("at most 200 characters")
    assert_rerun_stops_at_one_press(notebook, "neural, _ = train_translator(")


def test_the_transfer_playground(lab, run_lesson):
    notebook = run_lesson("10")
    playground = notebook.cell("transfer_playground(")
    plot, button = (
        playground.locator(PLOT),
        playground.get_by_text("Train", exact=True),
    )
    playground.get_by_label("copy").nth(1).uncheck()
    button.click()
    expect(playground.locator("td:visible").nth(1)).to_contain_text("source embeddings, decoder")
    for tick in playground.get_by_label("freeze").all():
        tick.check()
    button.click()
    expect(playground).to_contain_text("Every weight is frozen")
    playground.get_by_label("freeze").first.uncheck()
    button.click()
    expect(playground.locator("tbody tr:visible")).to_have_count(2)
    expect(plot.locator(".legendtext")).to_have_text(
        ["from scratch", "with a parent", "try 1", "try 2"]
    )
    assert_rerun_stops_at_one_press(notebook, "children, histories = {}, {}")
    assert_figures_survive(lab, notebook, "transfer_playground(")


def test_the_noise_playground(run_lesson):
    notebook = run_lesson("11")
    playground = notebook.cell("noise_playground(")
    reads = playground.locator("p:visible", has_text="The encoder reads")
    expect(reads).to_contain_text("▢")
    playground.get_by_label("infilling").uncheck()
    text = playground.locator("textarea")
    text.fill("A <b>dog</b> for $1 or $2.")
    text.blur()
    expect(reads).to_contain_text("A <b>dog</b> for $1 or $2.")
    text.fill("Dog. " * 100)
    text.blur()
    expect(playground).to_contain_text("at most 300 characters")
    assert_rerun_stops_at_one_press(notebook, "history = train(", several_runs=False)


def test_the_overlap_playground(run_lesson):
    notebook = run_lesson("12")
    playground = notebook.cell("overlap_playground(")
    playground.get_by_label("System").select_option(label="Lead-1")
    expect(playground).to_contain_text("ROUGE-1 is 100.0")  # a built-in story's summary
    playground.locator(".noUi-handle").press("ArrowRight")
    own = playground.get_by_placeholder("Type your own summary")
    own.fill("<i>Zebras</i>")
    own.press("Enter")
    expect(playground).to_contain_text("(your own): ROUGE-2 is 0.0<i>Zebras</i>")
    expect(playground.locator("mark")).to_have_count(0)
    assert_rerun_stops_at_one_press(notebook, "for initialisation in")
    assert_rerun_stops_at_one_press(notebook, "second_histories = {")


def test_the_sampling_playground(run_lesson):
    notebook = run_lesson("13")
    playground = notebook.cell("sampling_playground(")
    mixture, readings = (playground.locator(PLOT).nth(i) for i in (0, 1))
    peak, warmup = playground.locator(".noUi-handle").all()
    peak.press("End")
    expect(mixture).to_contain_text("rises to 20")
    changes(readings, TEXT, lambda: warmup.press("End"))
    assert_rerun_stops_at_one_press(notebook, "for name, start in")


@pytest.mark.parametrize(
    ("number", "label", "training"),
    [("15", "German", "history = run_training("), ("16", "English", "models, curves = {}, {}")],
)
def test_an_assignments_playground_and_own_loop(run_lesson, number, label, training):
    notebook = run_lesson(number)
    playground = notebook.cell("@torch.no_grad()")
    plot, sentence = playground.locator(PLOT), playground.get_by_role("textbox", name=label)
    sentence.fill("Anna")
    changes(plot, TEXT, lambda: sentence.press("Enter"))
    sentence.fill("")
    sentence.press("Enter")
    expect(playground).to_contain_text("Type a sentence of 1 to 60")
    expect(plot).to_have_count(0)
    notebook.execute(PAUSE)
    output = notebook.run(training)
    expect(output).to_contain_text("Training waits")
    notebook.press_stop()
    expect(output).to_contain_text("Stopped at step")
    notebook.wait_until_idle()
    text = output.inner_text()
    assert text.count("Stopped at step") == 1 and "Traceback" not in text


def test_the_inference_playground(run_lesson):
    playground = run_lesson("17").cell("nli_playground(predict")
    plot, hypothesis = playground.locator(PLOT), playground.get_by_label("Hypothesis")
    hypothesis.fill("Nobody is in the park.")
    changes(plot, TEXT, lambda: hypothesis.press("Enter"))


def test_a_student_uploads_their_own_pair(lab, run_lesson, tmp_path):
    sides = {
        "mine.fa": "".join(f"<b>سلام</b> {n}\n" for n in range(120)),
        "mine.en": "".join(f"Hello $x$ {n}\n" for n in range(120)),
    }
    notebook = run_lesson("14")
    expect(notebook.cell("default_pairs()")).to_contain_text("the default pair is used")
    playground = notebook.cell("comparison_playground(")
    expect(playground).to_contain_text("chrF gain")
    picker = notebook.cell("picker = PairPicker()")
    for number, (name, text) in enumerate(sides.items()):
        (tmp_path / name).write_text(text, "utf-8")
        with lab.page.expect_file_chooser() as chooser:
            picker.get_by_role("button", name="Upload").nth(number).click()
        chooser.value.set_files(tmp_path / name)
        expect(picker.locator("input[type=text]").nth(number)).to_have_value(re.compile(name))
    picker.get_by_role("button", name="Read").click()
    expect(picker).to_contain_text("Read 120 pairs")
    expect(picker.locator("td").first).to_have_text("<b>سلام</b> 0")
    notebook.replace_last_line("keep_translator(", 'keep_translator(scored_child, "my-model")')
    notebook.run_all()  # which makes the picker afresh
    expect(playground).to_contain_text("Live, on mine.fa → mine.en")
    expect(notebook.cell("keep_translator(")).to_contain_text("Saved in my-model")
    own = playground.get_by_placeholder("Type a sentence")
    own.fill("سلام <i>$1$</i>")
    own.press("Enter")
    cell = playground.locator("td").first
    expect(cell).to_have_text("سلام <i>$1$</i>")
    expect(cell).to_have_css("direction", "rtl")
    written = playground.locator("td").nth(2).text_content()
    folder = lab.root / "14"
    assert (folder / "my-data" / "mine.en").read_text("utf-8") == sides["mine.en"]
    assert load_translator(folder / "my-model").translate(["سلام <i>$1$</i>"]) == [written]
    assert_rerun_stops_at_one_press(notebook, "for name in (SCRATCH, CHILD)")
