#ifndef HAWSER_METRICS_PROCESS_H_
#define HAWSER_METRICS_PROCESS_H_

namespace hawser {

// What the standard process_* metrics need. prometheus-cpp has none of its own.
struct ProcessStats {
  static ProcessStats Read();

  double resident_bytes = 0;
  double virtual_bytes = 0;
  double open_descriptors = 0;
  double max_descriptors = 0;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_PROCESS_H_
