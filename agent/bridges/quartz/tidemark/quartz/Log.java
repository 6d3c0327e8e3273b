package tidemark.quartz;

/** Where the bridge speaks of its own troubles. */
final class Log {
  static final System.Logger LOGGER = System.getLogger(Log.class.getPackageName());

  private Log() {}
}
