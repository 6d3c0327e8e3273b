package tidemark.quartz;

import java.text.ParseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.quartz.CronExpression;

/**
 * Writes Quartz's cron as the daemon reads it. Quartz counts weekdays from Sunday as 1, lets a
 * range wrap around, and ignores a step after a name. So wherever the two could differ, a field is
 * written anew from the values that Quartz itself has read.
 */
final class CronDialect {
  private static final int DAY = 3;
  private static final int WEEKDAY = 5;
  private static final int YEAR = 6;
  private static final List<String> WEEKDAYS =
      List.of("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT");
  private static final Pattern ALIKE = Pattern.compile("\\?|(\\*|\\d+)(/[1-9]\\d*)?|[A-Z]{3}");
  private static final Pattern WEEK_OF_MONTH = Pattern.compile("(?<=\\w)L$|#\\d$");

  private CronDialect() {}

  /** What the daemon has no form for, such as a year or 15W, is left for it to name. */
  static String expression(String quartz) {
    String[] fields = quartz.strip().toUpperCase(Locale.ROOT).split("\\s+");
    List<String> values = valuesOfFields(quartz);
    for (int i = 0; i < WEEKDAY; i++) {
      boolean isSpecial = i == DAY && fields[i].matches(".*[LW].*");
      if (!isSpecial && !ALIKE.matcher(fields[i]).matches()) {
        fields[i] = ranges(values.get(i), Integer::toString);
      }
    }
    var week = WEEK_OF_MONTH.matcher(fields[WEEKDAY]);
    fields[WEEKDAY] =
        ranges(values.get(WEEKDAY), day -> WEEKDAYS.get(day - 1))
            + (week.find() ? week.group() : "");
    boolean everyYear = fields.length > YEAR && "*".equals(fields[YEAR]);
    return String.join(" ", everyYear ? Arrays.copyOf(fields, YEAR) : fields);
  }

  /** An IANA name, or for a zone such as GMT+02:00 its offset. */
  static String zone(TimeZone zone) {
    ZoneId id = zone.toZoneId().normalized();
    return ZoneOffset.UTC.equals(id) ? "UTC" : id.getId();
  }

  /** The summary starts with a line for each field, such as "hours: 9,17". */
  private static List<String> valuesOfFields(String quartz) {
    try {
      String summary = new CronExpression(quartz).getExpressionSummary();
      return summary.lines().map(line -> line.substring(line.indexOf(':') + 1).strip()).toList();
    } catch (ParseException e) {
      throw new IllegalArgumentException("a trigger has the expression " + quartz, e);
    }
  }

  /** Makes "1-3,5" of "1,2,3,5". */
  private static String ranges(String list, IntFunction<String> name) {
    if ("*".equals(list) || "?".equals(list)) {
      return list;
    }
    int[] values = Arrays.stream(list.split(",")).mapToInt(Integer::parseInt).toArray();
    List<String> ranges = new ArrayList<>();
    int first = 0;
    for (int i = 0; i < values.length; i++) {
      if (i + 1 == values.length || values[i + 1] != values[i] + 1) {
        ranges.add((first < i ? name.apply(values[first]) + "-" : "") + name.apply(values[i]));
        first = i + 1;
      }
    }
    return String.join(",", ranges);
  }
}
