from datetime import datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alner.corpus.files.cell_formats import shown

DAY, MOMENT = datetime(2024, 3, 10), datetime(2024, 3, 10, 14, 5, 9, 250_000)
ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (42, "000000", "000042"),
        (1234567, "000", "1234567"),
        (42, '"N-"0000', "N-0042"),
        (42, r"\I\D\ 000", "ID 042"),
        (1234567, r"000\-00\-0000", "001-23-4567"),
        (5551234, r"[<=9999999]###\-####;\(###\)\ ###\-####", "555-1234"),
        (2125551234, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(212) 555-1234"),
        (0, "0", "0"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (-1200.5, "#,##0.00", "-1,200.50"),
        (-1200, "#,##0_);[Red](#,##0)", "(1,200)"),
        (1234567, '0.0,,"M"', "1.2M"),
        (0.5, "#.##", ".5"),
        (-0.001, "0.0", "0.0"),
        (0.255, "0.0%", "25.5%"),
        (12.5, r"#,##0.00\ [$€-407]", "12.50 €"),
        (1200.5, ACCOUNTING, "$1,200.50"),
        (0, ACCOUNTING, "$-"),
        (5, 'General" mg"', "5 mg"),
        (-5, "General", "-5"),
        (0.1 + 0.2, "General", "0.3"),
        (1e20, "General", "100000000000000000000"),
        (2**60, "General", str(2**60)),
        (42.0, "@", "42"),
        (1.25, "# ?/?", "1.25"),
        (123456789012, "0.00E+00", "123456789012"),
        (7, ";;;", "7"),
        (True, "General", "TRUE"),
        ("007", "0.00", "007"),
        (DAY, "yyyy-mm-dd", "2024-03-10"),
        (DAY, r"DD\.MM\.YYYY;@", "10.03.2024"),
        (DAY, "[$-409]dddd, mmmm d, yy", "Sunday, March 10, 24"),
        (DAY, 'yyyy"年"m"月"d"日"', "2024年3月10日"),
        (DAY, "mm-dd-yy", "2024-03-10"),
        (datetime(2024, 3, 10, 14, 5), "m/d/yy h:mm", "2024-03-10 14:05:00"),
        (MOMENT, "d-mmm-yy h:mm AM/PM", "10-Mar-24 2:05 PM"),
        (MOMENT, "mm:ss.00", "05:09.25"),
        (time(8, 30), "hh:mm", "08:30"),
        (timedelta(hours=30, minutes=2), "[h]:mm:ss", "30:02:00"),
    ],
)
def test_a_cell_is_what_the_spreadsheet_shows(value, number_format, text):
    assert shown(value, number_format) == text


@given(
    st.integers() | st.floats() | st.datetimes() | st.times() | st.timedeltas(),
    st.text('0#?,.%;"\\_*[]$<=ymdhse+/@ 1', max_size=12),
)
def test_no_format_fails(value, number_format):
    assert isinstance(shown(value, number_format), str)
