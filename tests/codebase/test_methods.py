import pytest

from hindcheck.codebase.methods import METHODS, named_in
from hindcheck.rules import RULES


def stated(project, *methods):
    findings = RULES["missing-method"](methods=methods, project=project)
    return {finding.subject: finding.status for finding in findings}


@pytest.mark.parametrize(
    ("phrase", "code", "status"),
    [
        ("a paired t-test", "stats.ttest_rel(a, b)", "pass"),
        ("T-Test", "from scipy.stats import ttest_ind as compare\ncompare(a, b)", "pass"),
        ("t-test", "p_value = 2 * tail(mean / error)", "not_checked"),
        ("t-test", 'from scipy.stats import ttest_rel\n# t-test\n"""ttest"""', "fail"),
        ("t-test", "X_test = split_test(last_test, first_test)", "fail"),
        ("ARIMA(5,1,0)", "pm.auto_arima(y)", "pass"),
        ("ARIMA", "plt.title('ARIMA')", "not_checked"),
        ("linear interpolation", "df.interpolate()", "pass"),
        ("interpolation", "df.ffill()", "not_checked"),
        ("interpolation", "interpret(df.dropna())", "fail"),
        ("trading volume", "df[['Close', 'Volume']]", "pass"),
        ("trading volume", "df['Close']", "warn"),
        ("moving-average features", "df['SMA_20'] = f(df)", "pass"),
        ("moving averages", "df.rolling(5).mean()", "not_checked"),
        ("dropout", "Dropout(0.2)", "pass"),
        ("dropout tuning", "Dropout(0.2)", "fail"),
        ("dropout tuning", "for rate in dropout_rates: Dropout(rate)", "pass"),
        ("dropout tuning", "Dropout(hp.Float('rate'))", "not_checked"),
        ("quantum annealing", "x = 1", "not_checked"),
    ],
)
def test_a_stated_method_is_sought_in_the_code(make, phrase, code, status):
    assert list(stated(make({"train.py": code}), phrase).values()) == [status]


def test_one_phrase_can_name_several_methods(make):
    project = make({"a.ipynb": ["x = df.Volume"], "tests/test_a.py": "volatility()"})
    assert stated(project, "volume, moving-average and volatility features") == {
        "volume features": "pass",
        "moving averages": "warn",
        "volatility features": "warn",
    }


@pytest.mark.parametrize("other", ["analysis.R", "old.py", "broken.ipynb"])
def test_nothing_is_absent_while_some_code_is_unread(make, other):
    project = make({"train.py": "x = 1", other: "print 'a'"})
    assert stated(project, "t-test") == {"a t-test": "not_checked"}


def test_methods_without_code_are_not_checked():
    assert [f.status for f in RULES["missing-method"](methods=["LSTM"])] == ["not_checked"]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.title)
def test_a_method_answers_to_its_own_title(method):
    assert named_in(method.title) == [method]


LAGGED = "df['lag'] = df.close.shift(1)\nX, y = df[['lag']], df.close\n"
WINDOWS = """
def windows(data, look_back):
    rows = []
    for i in range(len(data) - look_back):
        rows.append(data[i : i + look_back])
    return np.array(rows)
X = windows(prices, 60)
"""


def splits(project):
    return RULES["shuffled-split"](project=project)


@pytest.mark.parametrize("rows", [LAGGED, WINDOWS, "X = [p[i - 60 : i, 0] for i in days]\n"])
@pytest.mark.parametrize(
    "split",
    [
        "a, b = train_test_split(X, y, test_size=0.2)",
        "folds = model_selection.KFold(5)\nfor a, b in folds.split(X): pass",
        "from sklearn.model_selection import train_test_split as tts\ntts(X, shuffle=True)",
        "cross_val_score(model, X, y, cv=5)",
        "search = GridSearchCV(model, grid)\nsearch.fit(X, y)",
        "run(X)\ndef run(data): return train_test_split(data)",
    ],
)
def test_an_unordered_split_of_a_time_series_fails_at_its_line(make, rows, split):
    [finding] = splits(make({"train.py": rows + split}))
    assert finding.status == "fail"
    assert finding.location.line == len((rows + split).splitlines())


@pytest.mark.parametrize(
    "split",
    [
        "train_test_split(X, y, shuffle=False)",
        "for a, b in TimeSeriesSplit(5).split(X): pass",
        "cv = TimeSeriesSplit(5)\nGridSearchCV(model, grid, cv=cv).fit(X, y)",
        "cv = KFold(5)\ncv = TimeSeriesSplit(5)\ncross_val_score(model, X, y, cv=cv)",
        "from sklearn.model_selection import KFold\nname.split(X)  # KFold",
    ],
)
def test_a_split_in_time_order_passes(make, split):
    assert [f.status for f in splits(make({"train.py": LAGGED + split}))] == ["pass"]


@pytest.mark.parametrize(
    "code",
    [
        LAGGED + "X, y = load_iris()\ntrain_test_split(X, y)",
        "X = [images[i : i + batch_size] for i in starts]\ntrain_test_split(X)",
        "X = ndimage.shift(digits, 1)\ntrain_test_split(X)",
        "def a():\n    X = df.shift(1)\ndef b(X):\n    train_test_split(X)",
    ],
)
def test_a_split_of_other_data_is_no_alarm_and_no_pass(make, code):
    assert [f.status for f in splits(make({"train.py": code}))] == ["not_checked"]


def test_a_split_inside_the_training_rows_only_warns_across_cells(make):
    cells = [LAGGED, "X_train = X[:800]", "%%time\ntrain_test_split(X_train)"]
    [finding] = splits(make({"a.ipynb": cells}))
    assert (finding.status, str(finding.location)) == ("warn", "a.ipynb cell 4:2")
