# frozen_string_literal: true

require 'google/protobuf'
require 'google/protobuf/descriptor_pb'

module Hawser
  module Cable
    # A class for each message of the protocol. They are made from protoc's description, because
    # the Ruby that it generates runs only on some versions of google-protobuf.
    module Messages
      POOL = Google::Protobuf::DescriptorPool.new

      # Some versions fail on a nested message whose class is not kept.
      def self.define(types, scope, owner)
        types.each do |type|
          name = "#{scope}.#{type.name}"
          define(type.nested_type, name, owner.const_set(type.name, POOL.lookup(name).msgclass))
        end
      end

      description = File.binread(File.join(__dir__, 'messages.binpb'))
      Google::Protobuf::FileDescriptorSet.decode(description).file.each do |file|
        POOL.add_serialized_file(file.to_proto)
        define(file.message_type, file.package, self)
      end
    end
  end
end
