package tidemark.quartz;

import java.nio.charset.StandardCharsets;
import java.util.UUID;
import java.util.regex.Pattern;
import org.quartz.JobKey;

/** Quartz takes any text as a name, and the protocol does not. */
final class Names {
  private static final Pattern VALID = Pattern.compile("\\w[\\w.-]{0,127}");
  private static final int KEPT = 100;

  private Names() {}

  static boolean isValid(String name) {
    return VALID.matcher(name).matches();
  }

  /** A name that had to be changed ends in a digest, so that it stays apart from similar ones. */
  static String of(JobKey job) {
    String name = JobKey.DEFAULT_GROUP.equals(job.getGroup()) ? job.getName() : job.toString();
    if (isValid(name)) {
      return name;
    }
    String plain = name.replaceAll("^\\W|[^\\w.-]", "_");
    return plain.substring(0, Math.min(plain.length(), KEPT)) + "-" + digest(name).substring(0, 8);
  }

  static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8)).toString();
  }
}
