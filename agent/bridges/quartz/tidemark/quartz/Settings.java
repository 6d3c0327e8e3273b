package tidemark.quartz;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.quartz.JobKey;

/** Where to report, and how the jobs are judged. Options have the keys of the daemon's YAML. */
public final class Settings {
  private final URI base;
  private final String token;
  private final Map<String, JsonElement> jobs = new ConcurrentHashMap<>();
  private volatile JsonElement defaults = new JsonObject();
  private volatile String integration = "quartz";

  /** Every instance of one app gives the same {@code app}, a key of {@code web.appTokens}. */
  public Settings(String url, String app, String token) {
    if (!Names.isValid(app)) {
      throw new IllegalArgumentException("an app's name has only A-Z, a-z, 0-9, '_', '-' and '.'");
    }
    this.base = URI.create(url.strip().replaceAll("/+$", "") + "/apps/" + app + "/");
    this.token = token.strip();
  }

  /** Sets the options of all jobs, such as {@code Map.of("grace", "5m")}. */
  public Settings defaults(Map<String, ?> options) {
    defaults = new Gson().toJsonTree(options);
    return this;
  }

  /** Sets the options of one job, which win over the defaults and over its triggers. */
  public Settings job(JobKey job, Map<String, ?> options) {
    jobs.put(Names.of(job), new Gson().toJsonTree(options));
    return this;
  }

  /** Tells apart several schedulers of one app, so that none takes another's jobs for gone. */
  public Settings integration(String name) {
    integration = name;
    return this;
  }

  URI base() {
    return base;
  }

  String token() {
    return token;
  }

  String integrationName() {
    return integration;
  }

  JsonElement defaultOptions() {
    return defaults;
  }

  JsonElement optionsOf(String job) {
    return jobs.getOrDefault(job, new JsonObject());
  }
}
