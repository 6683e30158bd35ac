# frozen_string_literal: true

require 'digest'

module Hawser
  module Cable
    # Gives each stream name a literal topic of its own. What a topic cannot hold is
    # percent-encoded, as is "%" itself, which leaves "%" and "%%" free to mark the empty name and
    # a shortened one.
    class Topics
      MAX_BYTES = 255
      MAX_PREFIX_BYTES = 128
      WILDCARD = /(?<![^.])[*>](?![^.])/

      def initialize(prefix)
        prefix = prefix.to_s
        @prefix = prefix.empty? ? '' : "#{prefix}."
        return if escape(prefix) == prefix && !prefix.include?('.') &&
                  prefix.bytesize <= MAX_PREFIX_BYTES

        raise ArgumentError, "channel_prefix #{prefix.inspect} must be one token of a topic: " \
                             "at most #{MAX_PREFIX_BYTES} bytes, with no dot, % or wildcard"
      end

      def [](name)
        name = name.to_s
        topic = @prefix + (name.empty? ? '%' : escape(name))
        topic.bytesize <= MAX_BYTES ? topic : shorten(topic)
      end

      private

      def escape(name)
        name.b.gsub('%', '%25').force_encoding(Encoding::UTF_8)
            .scrub { |invalid| percent(invalid) }
            .gsub(/\p{Cc}|#{WILDCARD}/o) { |reserved| percent(reserved) }
      end

      def percent(text) = text.bytes.map { |byte| format('%%%02X', byte) }.join

      def shorten(topic)
        digest = "%%#{Digest::SHA256.hexdigest(topic)}"
        topic.byteslice(0, MAX_BYTES - digest.bytesize).scrub('') + digest
      end
    end
  end
end
