// Stands in for a microphone: 16-bit samples at 16 kHz, with no header.
  .section .weights.sound, "a"
  .balign 2
  .global sound_start, sound_end
sound_start:
  .incbin SOUND
sound_end:
