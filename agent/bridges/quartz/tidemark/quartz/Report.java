package tidemark.quartz;

import com.google.gson.JsonObject;

/** One request. Its path is below the app's. */
record Report(String path, String body) {
  Report(String path, JsonObject body) {
    this(path, body.toString());
  }
}
