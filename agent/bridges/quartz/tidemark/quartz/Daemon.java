package tidemark.quartz;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Set;

/** The daemon's HTTP interface, for one thread. */
final class Daemon {
  private static final Duration TIMEOUT = Duration.ofSeconds(35);
  private static final Set<Integer> FINAL_REFUSALS = Set.of(400, 409, 413);

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final URI base;
  private final HttpRequest.Builder template;

  Daemon(Settings settings) {
    base = settings.base();
    template =
        HttpRequest.newBuilder(base)
            .timeout(TIMEOUT)
            .header("Authorization", "Bearer " + settings.token())
            .header("Content-Type", "application/json");
  }

  /** Returns once the report is taken, or refused for good. If it throws, try again later. */
  void post(Report report) throws IOException, InterruptedException {
    HttpRequest request =
        template
            .uri(base.resolve(report.path()))
            .POST(HttpRequest.BodyPublishers.ofString(report.body()))
            .build();
    HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
    if (FINAL_REFUSALS.contains(response.statusCode())) {
      Log.LOGGER.log(Level.WARNING, "Tidemark refused {0}: {1}", report.path(), response.body());
    } else if (response.statusCode() != 200) {
      throw new IOException("HTTP " + response.statusCode() + " " + response.body().strip());
    } else if (Declarations.PATH.equals(report.path())) {
      logNotes(response.body());
    }
  }

  private static void logNotes(String answer) {
    for (JsonElement note :
        JsonParser.parseString(answer).getAsJsonObject().getAsJsonArray("notes")) {
      Log.LOGGER.log(Level.WARNING, "Tidemark: {0}", note.getAsString());
    }
  }
}
