// A decision tree of 7 rules, compiled by treecompile 0.1.0.
// Options: --name Churn

import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

public final class Churn {
    private Churn() {}

    /**
     * Returns the predicted 'churned'.
     *
     * <p>The row maps column names to values, which may be text or typed:
     *
     * <ul>
     *   <li>contract: monthly, one year or two years
     *   <li>satisfaction: a number
     *   <li>support_calls: a number
     *   <li>autopay: true or false, in any usual spelling
     *   <li>monthly_fee: a number
     *   <li>joined: a date, as YYYY-MM-DD
     * </ul>
     *
     * @throws IllegalArgumentException if a value on the row's path is absent or not of its kind
     */
    public static String classify(Map<String, ?> row) {
        String contract = readText(row, "contract");
        if (contract.equals("one year") || contract.equals("two years")) {
            if (readNumber(row, "satisfaction") <= 2) {
                return "yes"; // rule 1
            }
            return "no"; // rule 2
        }
        if (readNumber(row, "support_calls") > 3) {
            return "yes"; // rule 7
        }
        if (!readBoolean(row, "autopay").equals("false")) {
            return "no"; // rule 6
        }
        if (readNumber(row, "monthly_fee") > 59.4) {
            return "yes"; // rule 5
        }
        if (readDate(row, "joined") >= 2024_01_05) {
            return "yes"; // rule 4
        }
        return "no"; // rule 3
    }

    private static final Set<String> GAPS =
            setOf("", "#N/A", "?", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null");

    // Stricter than Double.parseDouble, which reads "1d" and "0x1p3".
    private static final Pattern NUMERAL =
            Pattern.compile("\\s*[+-]?(\\d+(\\.\\d*)?|\\.\\d+)([eE][+-]?\\d+)?\\s*");

    /** A cell as a double. A missing one is NaN, which fails every comparison. */
    private static double readNumber(Map<String, ?> row, String name) {
        Object value = row.get(name);
        double number;
        if (value instanceof Number) {
            number = ((Number) value).doubleValue();
        } else if (value instanceof Boolean) {
            number = (Boolean) value ? 1 : 0;
        } else {
            String text = readText(row, name);
            if (GAPS.contains(text)) {
                number = Double.NaN;
            } else if (NUMERAL.matcher(text).matches()) {
                number = Double.parseDouble(text);
            } else if (text.matches("(?i)[+-]?inf(inity)?")) {
                number = text.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
            } else if (text.matches("(?i)[+-]?nan")) {
                number = Double.NaN;
            } else {
                throw error(name, "needs a number, not \"" + text + "\"");
            }
        }
        return number;
    }

    private static final Pattern DAY = Pattern.compile("(?!0000)\\d{4}-\\d\\d-\\d\\d(\\z|[T ])");

    /** A cell's calendar day as the number YYYYMMDD. A missing one is NaN. */
    private static double readDate(Map<String, ?> row, String name) {
        String text = readText(row, name);
        if (GAPS.contains(text)) {
            return Double.NaN;
        }
        try {
            LocalDate day = LocalDate.parse(DAY.matcher(text).lookingAt() ? text.substring(0, 10) : "");
            return day.getYear() * 10000 + day.getMonthValue() * 100 + day.getDayOfMonth();
        } catch (DateTimeException cause) {
            throw error(name, "needs a date as YYYY-MM-DD, not \"" + text + "\"");
        }
    }

    private static final Set<String> TRUE_WORDS = setOf("true", "t", "yes", "y", "1", "1.0");
    private static final Set<String> FALSE_WORDS = setOf("false", "f", "no", "n", "0", "0.0");

    /** A cell as "true" or "false", or empty if it is neither. */
    private static String readBoolean(Map<String, ?> row, String name) {
        String text = readText(row, name);
        String word = text.toLowerCase(Locale.ROOT);
        if (TRUE_WORDS.contains(word)) {
            return "true";
        }
        if (FALSE_WORDS.contains(word)) {
            return "false";
        }
        return "";
    }

    /** A cell as text without outer spaces. A gap (null or NaN) is empty. */
    private static String readText(Map<String, ?> row, String name) {
        Object value = row.get(name);
        if (value == null && !row.containsKey(name)) {
            throw error(name, "is not in the row");
        }
        if (value == null || (value instanceof Number && Double.isNaN(((Number) value).doubleValue()))) {
            return "";
        }
        String text = value.toString();
        int start = 0;
        int end = text.length();
        while (start < end && text.charAt(start) == ' ') {
            start++;
        }
        while (start < end && text.charAt(end - 1) == ' ') {
            end--;
        }
        return text.substring(start, end);
    }

    private static IllegalArgumentException error(String name, String problem) {
        return new IllegalArgumentException("Column \"" + name + "\" " + problem + ".");
    }

    private static Set<String> setOf(String... texts) {
        return new HashSet<>(Arrays.asList(texts));
    }
}
