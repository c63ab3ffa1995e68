#include "cli/formats/audio.h"

#include <sndfile.h>
#include <speex/speex_resampler.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "cli/formats/file_type.h"
#include "common/status_macros.h"
#include "common/types.h"

namespace glinfer::cli {
namespace {

constexpr int64_t kMaxSamples = 1 << 28;
constexpr int kBlockFrames = 1024;

// Hands a file in memory to the decoder.
struct Cursor {
  static Cursor& Of(void* self) { return *static_cast<Cursor*>(self); }
  static sf_count_t Size(void* self) { return Of(self).file.size(); }
  static sf_count_t Tell(void* self) { return Of(self).position; }
  static sf_count_t Seek(sf_count_t offset, int from, void* self) {
    const sf_count_t size = Size(self);
    const sf_count_t base = from == SEEK_SET   ? 0
                            : from == SEEK_CUR ? Tell(self)
                                               : size;
    return Of(self).position = base + std::clamp(offset, -base, size - base);
  }
  static sf_count_t Read(void* bytes, sf_count_t size, void* self) {
    const sf_count_t count =
        Of(self).file.copy(static_cast<char*>(bytes), size, Tell(self));
    Of(self).position += count;
    return count;
  }

  absl::string_view file;
  sf_count_t position = 0;
};

absl::StatusOr<Sound> Resample(Sound sound, int rate) {
  const std::unique_ptr<SpeexResamplerState, void (*)(SpeexResamplerState*)>
      resampler(speex_resampler_init(1, sound.rate, rate,
                                     SPEEX_RESAMPLER_QUALITY_DESKTOP, nullptr),
                speex_resampler_destroy);
  if (resampler == nullptr) return absl::InternalError("cannot resample it");
  Sound result = {rate, std::vector<float>(CeilDiv<int64_t>(
                            sound.samples.size() * rate, sound.rate))};
  // The filter's delay is skipped at the start, and fed silence at the end.
  speex_resampler_skip_zeros(resampler.get());
  sound.samples.resize(sound.samples.size() +
                       speex_resampler_get_input_latency(resampler.get()));
  spx_uint32_t given = sound.samples.size(), wanted = result.samples.size();
  speex_resampler_process_float(resampler.get(), 0, sound.samples.data(),
                                &given, result.samples.data(), &wanted);
  return result;
}

}  // namespace

absl::StatusOr<Sound> DecodeWav(absl::string_view file, int rate) {
  // The library reads many more types, but not in the portable builds.
  ASSIGN_OR_RETURN(const FileType type, TypeOfFile(file));
  if (type != FileType::kWav)
    return absl::InvalidArgumentError("not a WAV file");
  SF_VIRTUAL_IO functions = {Cursor::Size, Cursor::Seek, Cursor::Read, nullptr,
                             Cursor::Tell};
  Cursor cursor = {file};
  SF_INFO info = {};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> wav(
      sf_open_virtual(&functions, SFM_READ, &info, &cursor), sf_close);
  if (wav == nullptr) return absl::InvalidArgumentError(sf_strerror(nullptr));
  if (rate == 0) rate = info.samplerate;
  for (const int each : {info.samplerate, rate}) {
    if (each >= kLeastSampleRate && each <= kMaxSampleRate) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("a sample rate of ", each, " Hz is outside the limits of ",
                     kLeastSampleRate, " and ", kMaxSampleRate));
  }
  if (info.frames >
      kMaxSamples * info.samplerate / std::max(rate, info.samplerate)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the sound is longer than the limit of ", kMaxSamples, " samples"));
  }

  Sound sound = {info.samplerate, {}};
  std::vector<float> block(size_t{kBlockFrames} * info.channels);
  while (const int frames =
             sf_readf_float(wav.get(), block.data(), kBlockFrames)) {
    for (int64_t i = 0; i < frames; ++i) {
      const float* frame = &block[i * info.channels];
      sound.samples.push_back(
          std::accumulate(frame, frame + info.channels, 0.f) / info.channels);
    }
  }
  if (sound.samples.empty())
    return absl::InvalidArgumentError("holds no samples");
  if (rate == sound.rate) return sound;
  return Resample(std::move(sound), rate);
}

}  // namespace glinfer::cli
